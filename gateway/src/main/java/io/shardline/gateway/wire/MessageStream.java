package io.shardline.gateway.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.query.rows.Tuple;
import io.shardline.query.sql.QueryException;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;

/** Frames the messages of PostgreSQL's protocol 3.0: a type byte, a length that counts itself, a body. */
final class MessageStream {
    private static final int BUFFER_BYTES = 1 << 16;

    private final DataInputStream in;
    private final OutputStream out;
    private final ByteBuffer pending = ByteBuffer.allocate(BUFFER_BYTES);
    private Charset charset = UTF_8;

    MessageStream(InputStream in, OutputStream out) {
        this.in = new DataInputStream(new BufferedInputStream(in));
        this.out = out;
    }

    void useCharset(Charset clientCharset) {
        charset = clientCharset;
    }

    boolean hasInput() throws IOException {
        return in.available() > 0;
    }

    char readType() throws IOException {
        return (char) in.readUnsignedByte();
    }

    /** Memory grows with the bytes that arrive, not with the length that the client claims. */
    Body readBody(int limit) throws IOException {
        int length = in.readInt();
        if (length < 4 || length - 4 > limit) {
            throw new QueryException(
                    QueryException.PROTOCOL_VIOLATION,
                    "message length " + length + " is outside the gateway's limit of " + limit + " bytes");
        }
        byte[] body = in.readNBytes(length - 4);
        if (body.length < length - 4) {
            throw new EOFException();
        }
        return new Body(ByteBuffer.wrap(body));
    }

    Reply reply(char type) {
        return new Reply(type);
    }

    void sendRow(byte[] row) throws IOException {
        send('D', charset.equals(UTF_8) ? row : Tuple.of(Tuple.values(row), charset));
    }

    void sendError(String severity, QueryException error) throws IOException {
        Reply reply = reply('E').int8('S').string(severity).int8('V').string(severity);
        error.fields().forEach((code, value) -> reply.int8(code).string(value.replace('\0', ' ')));
        reply.int8(0).send();
    }

    /** Answers a request for encryption, which has no frame. */
    void sendByte(char answer) throws IOException {
        pending.put((byte) answer);
        flush();
    }

    void flush() throws IOException {
        out.write(pending.array(), 0, pending.position());
        pending.clear();
        out.flush();
    }

    private void send(char type, byte[] body) throws IOException {
        if (pending.remaining() < body.length + 5) {
            flush();
        }
        pending.put((byte) type).putInt(body.length + 4);
        if (pending.remaining() >= body.length) {
            pending.put(body);
        } else {
            flush();
            out.write(body);
        }
    }

    /** The body of a message from the client. Reading past its end is a protocol violation. */
    final class Body {
        private final ByteBuffer bytes;

        private Body(ByteBuffer bytes) {
            this.bytes = bytes;
        }

        boolean startsWith(String ascii) {
            return bytes.remaining() >= ascii.length()
                    && bytes.slice(bytes.position(), ascii.length()).equals(UTF_8.encode(ascii));
        }

        int int8() {
            return need(1).get();
        }

        int int16() {
            return Short.toUnsignedInt(need(2).getShort());
        }

        int int32() {
            return need(4).getInt();
        }

        String string() {
            int length = 0;
            while (need(length + 1).get(bytes.position() + length) != 0) {
                length++;
            }
            String text = text(length);
            bytes.get();
            return text;
        }

        String rest() {
            return text(bytes.remaining());
        }

        String text(int length) {
            ByteBuffer slice = need(length).slice(bytes.position(), length);
            bytes.position(bytes.position() + length);
            try {
                String text = charset.newDecoder().decode(slice).toString();
                if (text.indexOf('\0') >= 0) {
                    throw new CharacterCodingException();
                }
                return text;
            } catch (CharacterCodingException e) {
                throw new QueryException(QueryException.BAD_ENCODING, "invalid byte sequence for " + charset, e);
            }
        }

        private ByteBuffer need(int length) {
            if (length < 0 || bytes.remaining() < length) {
                throw new QueryException(QueryException.PROTOCOL_VIOLATION, "message is shorter than its content");
            }
            return bytes;
        }
    }

    /** A message to the client, in the making. */
    final class Reply {
        private final char type;
        private final ByteArrayOutputStream body = new ByteArrayOutputStream();

        private Reply(char type) {
            this.type = type;
        }

        Reply int8(int value) {
            body.write(value);
            return this;
        }

        Reply int16(int value) {
            return int8(value >> 8).int8(value);
        }

        Reply int32(int value) {
            return int16(value >> 16).int16(value);
        }

        Reply text(String text) {
            body.writeBytes(text.getBytes(charset));
            return this;
        }

        Reply string(String text) {
            return text(text).int8(0);
        }

        void send() throws IOException {
            MessageStream.this.send(type, body.toByteArray());
        }
    }
}
