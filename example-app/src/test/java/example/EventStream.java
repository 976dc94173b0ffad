package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;

/** A streamed answer on a connection of its own, so that closing it is a hang-up. */
final class EventStream implements AutoCloseable {

    final int status;
    private final Socket socket;
    private final BufferedReader lines;

    EventStream(int port, String token, String json) {
        try {
            socket = new Socket(InetAddress.getLoopbackAddress(), port);
            socket.setSoTimeout(30_000);
            // HTTP/1.0 has no chunks to take apart.
            String request =
                    "POST /assistant/chat HTTP/1.0\r\nAuthorization: Bearer %s\r\nAccept: text/event-stream\r\n"
                            + "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s";
            socket.getOutputStream()
                    .write(request.formatted(token, json.length(), json).getBytes(UTF_8));
            lines = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
            status = Integer.parseInt(lines.readLine().substring(9, 12));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Reads events until there are enough, or the stream ends. Returns how many it read. */
    long read(int most) {
        return lines.lines()
                .filter(line -> line.startsWith("data:"))
                .limit(most)
                .count();
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
