import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

public class Service {
    static int size(String path) {
        if (path.equals("/small")) {
            return 201;
        }
        if (path.equals("/large")) {
            return 202;
        }
        return path.equals("/never") ? unused() : 200;
    }

    static int unused() {
        return 500;
    }

    public static void main(String[] arguments) throws Exception {
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(System.getenv("PORT"))), 0);
        server.createContext("/", exchange -> {
            String path = exchange.getRequestURI().getPath();
            if (path.equals("/exit")) {
                // Later, so that these lines have been counted by then, however busy the machine is.
                CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS).execute(() -> System.exit(3));
                return;
            }
            exchange.sendResponseHeaders(size(path), -1);
            exchange.close();
        });
        server.start();
    }
}
