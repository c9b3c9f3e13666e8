package org.apache.thrift.transport;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;

/**
 * IoTDB 2.0.1-beta listens on every address, whatever its settings say. This class goes ahead of
 * Thrift's own on the class path, and listens on loopback. A connection, once accepted, is Thrift's.
 */
public class TServerSocket extends TServerTransport {
  private final ServerSocket listener;

  public TServerSocket(InetSocketAddress asked) throws TTransportException {
    try {
      listener = new ServerSocket(asked.getPort(), 0, InetAddress.getByName("127.0.0.1"));
    } catch (IOException error) {
      throw new TTransportException("cannot listen on port " + asked.getPort(), error);
    }
  }

  @Override
  public void listen() {}

  @Override
  public TSocket accept() throws TTransportException {
    try {
      return new TSocket(listener.accept());
    } catch (IOException error) {
      throw new TTransportException(error);
    }
  }

  @Override
  public void interrupt() {
    close();
  }

  @Override
  public void close() {
    try {
      listener.close();
    } catch (IOException ignored) {
      // It is only closed on the way out.
    }
  }
}
