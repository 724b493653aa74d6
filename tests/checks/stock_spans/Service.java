// Orders and payments in one program: the JDK's server and client, and JDBC. README.md says what each operation does wrong.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;

public class Service {
    record Reply(int status, Object json) {}

    static final HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    static final Set<String> delayed = ConcurrentHashMap.newKeySet();
    static Connection database;

    static List<Object> sql(String text, Object... values) throws SQLException {
        try (var statement = database.prepareStatement(text)) {
            for (int at = 0; at < values.length; at++) statement.setObject(at + 1, values[at]);
            var found = new ArrayList<Object>();
            if (statement.execute()) for (var rows = statement.getResultSet(); rows.next(); ) found.add(rows.getObject(1));
            return found;
        }
    }

    static boolean charge(String query) throws InterruptedException {
        var request = HttpRequest.newBuilder(URI.create(System.getenv("PAYMENTS") + "/charges?" + query))
            .timeout(Duration.ofSeconds(1)).POST(HttpRequest.BodyPublishers.noBody()).build();
        for (int attempt = 0; attempt < 6; attempt++) {
            try {
                if (client.send(request, HttpResponse.BodyHandlers.discarding()).statusCode() == 201) return true;
            } catch (IOException tryAgain) {
                continue;
            }
        }
        return false;
    }

    static Reply answer(String method, URI uri) throws SQLException, InterruptedException {
        String item = String.valueOf(uri.getQuery()).replaceFirst("item=", "");
        switch (method + " " + uri.getPath()) {
            case "GET /orders":
                var orders = new ArrayList<Object>();
                for (var id : sql("SELECT id FROM orders")) orders.addAll(sql("SELECT row_to_json(orders) FROM orders WHERE id = ?", id));
                return new Reply(200, orders);
            case "POST /orders":
                return new Reply(charge(uri.getRawQuery()) ? 201 : 502, "{}");
            case "GET /charges":
                return new Reply(200, sql("SELECT row_to_json(charges) FROM charges"));
            case "POST /charges":
                if (item.equals("down")) return new Reply(503, "{}");
                sql("INSERT INTO charges (item) VALUES (?)" + (item.equals("slow-once") ? " ON CONFLICT DO NOTHING" : ""), item);
                if (item.startsWith("slow") && delayed.add(item)) Thread.sleep(1500);
                return new Reply(201, "{}");
            case "GET /notes":
                return new Reply(200, sql("SELECT row_to_json(notes) FROM notes"));
            case "POST /notes":
                for (int copy = 0; copy < 2; copy++) sql("INSERT INTO notes (item) VALUES (?)", item);
                return new Reply(201, "{}");
            default:
                return new Reply(404, "{}");
        }
    }

    static void serve(HttpExchange exchange) throws IOException {
        Reply reply;
        try {
            reply = answer(exchange.getRequestMethod(), exchange.getRequestURI());
        } catch (SQLException | InterruptedException error) {
            reply = new Reply(500, "{}");
        }
        byte[] body = reply.json().toString().getBytes();
        exchange.getResponseHeaders().set("Content-Type", "application/json");
        exchange.sendResponseHeaders(reply.status(), body.length);
        try (var out = exchange.getResponseBody()) {
            out.write(body);
        }
    }

    public static void main(String[] arguments) throws Exception {
        database = DriverManager.getConnection("jdbc:" + System.getenv("DATABASE"));
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(System.getenv("PORT"))), 0);
        for (var path : List.of("/orders", "/charges", "/notes")) server.createContext(path, Service::serve);
        server.setExecutor(Executors.newCachedThreadPool());
        server.start();
    }
}
