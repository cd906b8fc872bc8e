package io.shardline.archiver.type;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Integers in PostgreSQL's binary format. */
public final class BinaryIntegers {
    private static final VarHandle INT16 = MethodHandles.byteArrayViewVarHandle(short[].class, ByteOrder.BIG_ENDIAN);
    private static final VarHandle INT32 = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
    private static final VarHandle INT64 = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

    private BinaryIntegers() {}

    public static int int16(byte[] bytes, int at) {
        return (short) INT16.get(bytes, at);
    }

    public static int int32(byte[] bytes, int at) {
        return (int) INT32.get(bytes, at);
    }

    static long int64(byte[] bytes, int at) {
        return (long) INT64.get(bytes, at);
    }

    /** An integer of 1, 2, 4 or 8 bytes. */
    static long integer(byte[] bytes, int at, int length) {
        return length == 8
                ? int64(bytes, at)
                : length == 4 ? int32(bytes, at) : length == 2 ? int16(bytes, at) : bytes[at];
    }
}
