package connect

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// property spells a line of a Java properties file, which is read as Latin-1.
func property(key, value string) string {
	var line strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		if unit < ' ' || unit > '~' || unit == '\\' {
			fmt.Fprintf(&line, `\u%04x`, unit)
		} else {
			line.WriteByte(byte(unit))
		}
	}
	return key + "=" + line.String()
}

func trino(l lake) string {
	f := &file{line: property}
	f.comment("Save as etc/catalog/" + name + ".properties on every node. Trino fills in each ENV reference from its environment.")
	f.set("connector.name", "iceberg")
	switch l.kind {
	case postgres:
		f.set("iceberg.catalog.type", "jdbc", "iceberg.jdbc-catalog.catalog-name", name, "iceberg.jdbc-catalog.driver-class", "org.postgresql.Driver",
			"iceberg.jdbc-catalog.connection-url", l.jdbcURL(), "iceberg.jdbc-catalog.connection-user", l.databaseUser(),
			"iceberg.jdbc-catalog.connection-password", "${ENV:PGPASSWORD}", "iceberg.jdbc-catalog.default-warehouse-dir", l.warehouseURI())
	case rest, s3Tables:
		f.set("iceberg.catalog.type", "rest", "iceberg.rest-catalog.uri", l.address.String(), "iceberg.rest-catalog.warehouse", l.Warehouse)
		trinoSignIn(f, l)
	case glue:
		f.set("iceberg.catalog.type", "glue", "hive.metastore.glue.region", l.Region, "hive.metastore.glue.endpoint-url", l.GlueEndpoint,
			"hive.metastore.glue.catalogid", l.account, "hive.metastore.glue.default-warehouse-dir", l.warehouseURI())
	case hive:
		f.set("iceberg.catalog.type", "hive_metastore", "hive.metastore.uri", l.address.String())
	}
	if l.onDisk() || l.kind == rest {
		f.comment("Tables on disk need this, and every node must see them at the same path.")
		f.set("fs.hadoop.enabled", "true")
	}
	if l.mayUseS3() {
		f.comment("Keys for S3 come from the usual AWS variables and files, or from s3.aws-access-key and s3.aws-secret-key.")
		f.set("fs.native-s3.enabled", "true", "s3.region", l.Region, "s3.endpoint", l.S3Endpoint, "s3.path-style-access", when(l.S3Endpoint != "", "true"))
	}
	return f.String()
}

func trinoSignIn(f *file, l lake) {
	const prefix = "iceberg.rest-catalog."
	switch {
	case l.kind == s3Tables:
		f.set(prefix+"security", "SIGV4", prefix+"signing-name", "s3tables", prefix+"view-endpoints-enabled", "false")
		return
	case l.HasToken:
		f.set(prefix+"security", "OAUTH2", prefix+"oauth2.token", "${ENV:EIDER_TOKEN}")
	case l.HasCredential:
		f.set(prefix+"security", "OAUTH2", prefix+"oauth2.credential", "${ENV:EIDER_CREDENTIAL}",
			prefix+"oauth2.server-uri", l.OAuth2Server, prefix+"oauth2.scope", l.OAuth2Scope)
	default:
		f.comment("If the catalog has users, run eider connect again with --credential or --token.")
	}
	f.comment("Releases later than 434 can use the catalog's keys for S3: " + prefix + "vended-credentials-enabled=true")
}

func spark(l lake) string {
	f := &file{line: property}
	f.comment("Add to conf/spark-defaults.conf, and fill in each <placeholder>. Spark needs these packages:",
		"org.apache.iceberg:iceberg-spark-runtime for its version"+when(l.mayUseS3(), ", org.apache.iceberg:iceberg-aws-bundle")+
			when(l.kind == sqlite, ", org.xerial:sqlite-jdbc")+when(l.kind == postgres, ", org.postgresql:postgresql"))
	f.set("spark.sql.extensions", "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions", "spark.sql.defaultCatalog", name,
		"spark.sql.catalog."+name, "org.apache.iceberg.spark.SparkCatalog")
	f.line = func(key, value string) string { return property("spark.sql.catalog."+name+"."+key, value) }
	f.set("default-namespace", "default")
	f.comment("With its cache, Spark does not see what others commit to a table for as long as it keeps reading it.")
	f.set("cache-enabled", "false")
	switch l.kind {
	case sqlite:
		f.set("type", "jdbc", "uri", l.jdbcURL())
	case postgres:
		f.set("type", "jdbc", "uri", l.jdbcURL(), "jdbc.user", l.databaseUser(), "jdbc.password", "<password>")
	case rest:
		f.set("type", "rest", "uri", l.address.String(), "header.X-Iceberg-Access-Delegation", "vended-credentials", "token", when(l.HasToken, "<token>"))
		if l.HasCredential && !l.HasToken {
			f.set("credential", "<client_id>:<client_secret>", "oauth2-server-uri", l.tokenServer(), "scope", l.OAuth2Scope)
		}
	case s3Tables:
		f.set(s3TablesProperties(l)...)
	case glue:
		f.set("type", "glue", "glue.id", l.account, "glue.endpoint", l.GlueEndpoint)
	case hive:
		f.set("type", "hive", "uri", l.address.String())
	}
	f.set("warehouse", l.warehouseURI())
	if l.mayUseS3() {
		f.comment(storageKeysNote(l))
		f.set("io-impl", "org.apache.iceberg.io.ResolvingFileIO", "client.region", l.Region,
			"s3.endpoint", l.S3Endpoint, "s3.path-style-access", when(l.S3Endpoint != "", "true"))
	}
	return f.String()
}
