import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.api.FieldSchema;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Serves Hive's metastore on loopback, which Hive's own main cannot. Prints its address, and ends when its input does. */
class Metastore {
  public static void main(String[] arguments) throws Exception {
    var settings = new HiveConf();
    TxnDbUtil.prepDb(settings);
    var handler = HiveMetaStore.newRetryingHMSHandler("metastore", settings, false);
    var legacy = org.apache.hadoop.hive.ql.metadata.Table.getEmptyTable("default", "legacy");
    legacy.getSd().addToCols(new FieldSchema("n", "int", null));
    handler.create_table(legacy);
    var socket = new TServerSocket(new InetSocketAddress("127.0.0.1", 0));
    var server = new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(new TSetIpAddressProcessor<>(handler)));
    new Thread(server::serve).start();
    System.out.println("thrift://127.0.0.1:" + socket.getServerSocket().getLocalPort());
    System.in.read();
    Runtime.getRuntime().halt(0);
  }
}
