package org.apache.ratis.grpc;

import org.apache.ratis.client.ClientFactory;
import org.apache.ratis.conf.Parameters;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.grpc.client.GrpcClientRpc;
import org.apache.ratis.grpc.server.GrpcService;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.rpc.SupportedRpcType;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerRpc;
import org.apache.ratis.server.ServerFactory;

/** As TServerSocket, for the ConfigNode's Raft port: IoTDB 2.0.1-beta gives Ratis no address. */
public class GrpcFactory implements ServerFactory, ClientFactory {
  public GrpcFactory(Parameters unused) {}

  @Override
  public SupportedRpcType getRpcType() {
    return SupportedRpcType.GRPC;
  }

  @Override
  public RaftServerRpc newRaftServerRpc(RaftServer server) {
    GrpcConfigKeys.Server.setHost(server.getProperties(), "127.0.0.1");
    return GrpcService.newBuilder().setServer(server).build();
  }

  @Override
  public GrpcClientRpc newRaftClientRpc(ClientId client, RaftProperties properties) {
    return new GrpcClientRpc(client, properties, null, null);
  }
}
