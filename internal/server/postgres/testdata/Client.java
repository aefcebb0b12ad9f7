import java.math.BigDecimal;
import java.sql.*;
import java.time.OffsetDateTime;
import java.util.*;

/** Uses pgJDBC as a BI tool and a loader do: Client URL. */
class Client {
  static void expect(String want, ResultSet rows, String... columns) throws SQLException {
    var got = new StringJoiner(" ");
    while (rows.next()) for (String column : columns) got.add(rows.getString(column));
    assert got.toString().equals(want) : "got " + got + ", want " + want;
  }

  public static void main(String[] args) throws Exception {
    var properties = new Properties();
    properties.setProperty("password", System.getenv("PGPASSWORD"));
    try (Connection c = DriverManager.getConnection(args[0], properties)) {
      DatabaseMetaData meta = c.getMetaData();
      expect("lake", meta.getCatalogs(), "TABLE_CAT");
      expect("default information_schema pg_catalog sales", meta.getSchemas(), "TABLE_SCHEM");
      expect("t TABLE orders TABLE v VIEW", meta.getTables(null, null, "%", new String[] {"TABLE", "VIEW"}), "TABLE_NAME", "TABLE_TYPE");
      expect("id int8 NO name text YES price numeric YES seen timestamptz YES tags _text YES photo bytea YES",
          meta.getColumns(null, "default", "t", "%"), "COLUMN_NAME", "TYPE_NAME", "IS_NULLABLE");
      expect("9 2", meta.getColumns(null, "default", "t", "price"), "COLUMN_SIZE", "DECIMAL_DIGITS");
      expect("who", meta.getColumns(null, "default", "t", "name"), "REMARKS");
      expect("", meta.getPrimaryKeys(null, "default", "t"), "COLUMN_NAME");
      expect("", meta.getImportedKeys(null, "default", "t"), "PKTABLE_NAME");
      expect("", meta.getIndexInfo(null, "default", "t", false, true), "INDEX_NAME");
      assert meta.getTypeInfo().next() && !meta.getSQLKeywords().isEmpty() && c.getSchema().equals("default") && c.isValid(10);

      c.setAutoCommit(false);
      PreparedStatement insert = c.prepareStatement("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)");
      for (long id = 2; id <= 1000; id++) {
        insert.setLong(1, id);
        insert.setString(2, "bo");
        insert.setBigDecimal(3, new BigDecimal("2.25"));
        insert.setObject(4, OffsetDateTime.parse("2024-01-01T12:00+02:00"));
        insert.setArray(5, c.createArrayOf("text", new String[] {"x"}));
        insert.setBytes(6, new byte[] {1});
        insert.addBatch();
      }
      assert Arrays.stream(insert.executeBatch()).sum() == 999;
      c.commit();
      PreparedStatement query = c.prepareStatement("SELECT * FROM t WHERE id > ? ORDER BY id");
      query.setFetchSize(100);
      for (int round = 0; round < 7; round++) { // After five, the driver prepares the statement and asks for binary values.
        query.setInt(1, 1);
        int count = 0;
        for (ResultSet rows = query.executeQuery(); rows.next(); count++) {
          assert rows.getLong(1) == count + 2 && rows.getBigDecimal(3).equals(new BigDecimal("2.25")) && rows.getBytes(6)[0] == 1;
          assert rows.getTimestamp(4).toInstant().toString().equals("2024-01-01T10:00:00Z") && ((String[]) rows.getArray(5).getArray())[0].equals("x");
        }
        assert count == 999 : count;
      }
    }
  }
}
