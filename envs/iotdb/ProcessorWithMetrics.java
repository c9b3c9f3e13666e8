package org.apache.iotdb.db.protocol.thrift;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Optional;
import java.util.Set;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.db.protocol.session.IClientSession;
import org.apache.iotdb.db.protocol.session.SessionManager;
import org.apache.iotdb.db.queryengine.plan.relational.sql.ast.DescribeTable;
import org.apache.iotdb.db.queryengine.plan.relational.sql.ast.InsertRows;
import org.apache.iotdb.db.queryengine.plan.relational.sql.ast.ShowTables;
import org.apache.iotdb.db.queryengine.plan.relational.sql.parser.ParsingException;
import org.apache.iotdb.db.queryengine.plan.relational.sql.parser.SqlParser;
import org.apache.iotdb.db.queryengine.plan.statement.crud.InsertRowsStatement;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService.Iface;
import org.apache.iotdb.service.rpc.thrift.TSExecuteStatementReq;
import org.apache.iotdb.service.rpc.thrift.TSExecuteStatementResp;
import org.apache.thrift.TException;

/**
 * IoTDB 2.0.1-beta lets any account write to any table. Every client's request passes through the
 * class of this name, and this one goes ahead of it on the class path. An account other than root
 * may only read, and insert into its own database if its name ends in "_w".
 */
public class ProcessorWithMetrics extends IClientRPCService.Processor<Iface> {
  private static final int NO_PERMISSION = 803;
  private static final SqlParser PARSER = new SqlParser();
  private static final Set<String> READS = Set.of("Query", "Use", "ShowCurrentTimestamp", "ShowDB");
  private static final String HOUSEKEEPING =
      "(open|close)Session|requestStatementId|fetchResults(V2)?|(close|cancel)Operation"
          + "|getProperties|[gs]etTimeZone";

  public ProcessorWithMetrics(Iface server) {
    super(
        (Iface)
            Proxy.newProxyInstance(
                Iface.class.getClassLoader(),
                new Class<?>[] {Iface.class},
                (proxy, method, arguments) -> serve(server, method, arguments)));
  }

  private static Object serve(Iface server, Method method, Object[] arguments) throws Throwable {
    IClientSession session = SessionManager.getInstance().getCurrSession();
    if (session != null && session.isLogin() && !"root".equals(session.getUsername())) {
      if (arguments != null && arguments[0] instanceof TSExecuteStatementReq) {
        if (!allows(session, ((TSExecuteStatementReq) arguments[0]).getStatement())) {
          TSStatus status = new TSStatus(NO_PERMISSION).setMessage("No permissions: read-only");
          return new TSExecuteStatementResp(status);
        }
      } else if (!method.getName().matches(HOUSEKEEPING)) {
        throw new TException("No permissions for " + method.getName());
      }
    }
    try {
      return method.invoke(server, arguments);
    } catch (InvocationTargetException error) {
      throw error.getCause();
    }
  }

  private static boolean allows(IClientSession session, String sql) {
    if (session.getSqlDialect() != IClientSession.SqlDialect.TABLE) {
      return false;
    }
    Object statement;
    try {
      statement = PARSER.createStatement(sql, session.getZoneId(), session);
    } catch (ParsingException error) {
      return true; // The server's own parse fails next, and says why.
    } catch (RuntimeException error) {
      return false;
    }
    String user = session.getUsername();
    if (statement instanceof ShowTables) {
      Optional<String> named = ((ShowTables) statement).getDbName().map(name -> name.getValue());
      return user.equals(named.orElse(session.getDatabaseName()));
    }
    if (statement instanceof DescribeTable) {
      Optional<String> named =
          ((DescribeTable) statement).getTable().getPrefix().map(Object::toString);
      return user.equals(named.orElse(session.getDatabaseName()));
    }
    if (statement instanceof InsertRows) {
      InsertRowsStatement rows = ((InsertRows) statement).getInnerTreeStatement();
      String database = rows.getDatabaseName().orElse(session.getDatabaseName());
      return user.endsWith("_w") && user.equals(database);
    }
    return READS.contains(statement.getClass().getSimpleName());
  }
}
