package org.apache.iotdb.db.queryengine.plan.relational.security;

import java.security.AccessControlException;
import org.apache.iotdb.commons.exception.IoTDBException;
import org.apache.iotdb.db.queryengine.plan.relational.metadata.QualifiedObjectName;

/**
 * IoTDB 2.0.1-beta asks the class of this name who may read what, and its own allows all. With this
 * one ahead of it, an account other than root sees only the database of its own name. That release
 * does not ask about most writes, so they are left to ProcessorWithMetrics.
 */
@SuppressWarnings("removal")
public class AllowAllAccessControl implements AccessControl {
  private static final int NO_PERMISSION = 803;

  public void checkCanShowOrUseDatabase(String user, String database) {
    if (!"root".equals(user) && !user.equals(database) && !"information_schema".equals(database)) {
      // Listings leave out what fails with this class. Other statements report its cause.
      RuntimeException denied = new AccessControlException("No permissions");
      denied.initCause(new IoTDBException("No permissions for that database", NO_PERMISSION));
      throw denied;
    }
  }

  public void checkCanShowOrDescTable(String user, QualifiedObjectName table) {
    checkCanShowOrUseDatabase(user, table.getDatabaseName());
  }

  public void checkCanSelectFromTable(String user, QualifiedObjectName table) {
    checkCanShowOrUseDatabase(user, table.getDatabaseName());
  }

  public void checkUserHasMaintainPrivilege(String user) {
    checkCanShowOrUseDatabase(user, "root");
  }

  public void checkCanInsertIntoTable(String user, QualifiedObjectName table) {}

  public void checkCanDeleteFromTable(String user, QualifiedObjectName table) {}

  public void checkCanCreateTable(String user, QualifiedObjectName table) {}

  public void checkCanAlterTable(String user, QualifiedObjectName table) {}

  public void checkCanDropTable(String user, QualifiedObjectName table) {}

  public void checkCanCreateDatabase(String user, String database) {}

  public void checkCanAlterDatabase(String user, String database) {}

  public void checkCanDropDatabase(String user, String database) {}
}
