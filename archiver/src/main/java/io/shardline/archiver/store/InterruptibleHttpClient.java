package io.shardline.archiver.store;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.spi.AbstractInterruptibleChannel;
import software.amazon.awssdk.core.exception.AbortedException;
import software.amazon.awssdk.http.AbortableInputStream;
import software.amazon.awssdk.http.ExecutableHttpRequest;
import software.amazon.awssdk.http.HttpExecuteRequest;
import software.amazon.awssdk.http.HttpExecuteResponse;
import software.amazon.awssdk.http.SdkHttpClient;

/** Aborts a request when its thread is interrupted. A thread that waits on a plain socket would not notice. */
record InterruptibleHttpClient(SdkHttpClient plain) implements SdkHttpClient {
    @Override
    public ExecutableHttpRequest prepareRequest(HttpExecuteRequest request) {
        return new Request(plain.prepareRequest(request));
    }

    @Override
    public String clientName() {
        return plain.clientName();
    }

    @Override
    public void close() {
        plain.close();
    }

    private interface Wait<T> {
        T get() throws IOException;
    }

    /** The JVM closes such a channel if its thread is interrupted between {@code begin} and {@code end}. */
    private static final class Request extends AbstractInterruptibleChannel implements ExecutableHttpRequest {
        private final ExecutableHttpRequest plain;

        Request(ExecutableHttpRequest plain) {
            this.plain = plain;
        }

        @Override
        public HttpExecuteResponse call() throws IOException {
            HttpExecuteResponse answer = interruptibly(plain::call);
            return HttpExecuteResponse.builder()
                    .response(answer.httpResponse())
                    .responseBody(answer.responseBody()
                            .map(body -> AbortableInputStream.create(new Body(body), body))
                            .orElse(null))
                    .build();
        }

        private <T> T interruptibly(Wait<T> wait) throws IOException {
            begin();
            try {
                return wait.get();
            } finally {
                endWait();
            }
        }

        /** The SDK would take an IOException for the network's fault, and try again. */
        private void endWait() {
            try {
                end(true);
            } catch (AsynchronousCloseException e) {
                throw AbortedException.create("The request was interrupted", e);
            }
        }

        @Override
        public void abort() {
            plain.abort();
        }

        @Override
        protected void implCloseChannel() {
            abort();
        }

        private final class Body extends FilterInputStream {
            Body(InputStream body) {
                super(body);
            }

            @Override
            public int read() throws IOException {
                return interruptibly(in::read);
            }

            @Override
            public int read(byte[] bytes, int from, int length) throws IOException {
                return interruptibly(() -> in.read(bytes, from, length));
            }
        }
    }
}
