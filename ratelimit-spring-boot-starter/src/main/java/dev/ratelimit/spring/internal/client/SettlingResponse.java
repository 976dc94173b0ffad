package dev.ratelimit.spring.internal.client;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.client.ClientHttpResponse;

/** A response that settles its call when it is closed, or when its body ends or is closed. */
record SettlingResponse(ClientHttpResponse response, int status, OutgoingCall outgoing) implements ClientHttpResponse {

    @Override
    public HttpStatusCode getStatusCode() throws IOException {
        return response.getStatusCode();
    }

    @Override
    public String getStatusText() throws IOException {
        return response.getStatusText();
    }

    @Override
    public HttpHeaders getHeaders() {
        return response.getHeaders();
    }

    @Override
    public InputStream getBody() throws IOException {
        InputStream body = response.getBody();
        outgoing.opened();
        return new InputStream() {
            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
            }

            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                int count = body.read(bytes, offset, length);
                if (count < 0) {
                    settle();
                } else {
                    outgoing.call.charges().observe(ByteBuffer.wrap(bytes, offset, count));
                }
                return count;
            }

            @Override
            public int available() throws IOException {
                return body.available();
            }

            @Override
            public void close() throws IOException {
                try {
                    body.close();
                } finally {
                    settle();
                }
            }
        };
    }

    @Override
    public void close() {
        try {
            response.close();
        } finally {
            settle();
        }
    }

    private void settle() {
        outgoing.opened();
        outgoing.call.settle(status).join();
    }
}
