package demo.global;

import demo.Tensor;
import org.bytedeco.javacpp.*;
import org.bytedeco.javacpp.annotation.*;

public class demo {
    public static final int VERSION = 3;

    @Namespace("demo") public enum Edge {
        Wrap(0), Mirror(4);

        public final int value;
        Edge(int value) { this.value = value; }
        public Edge intern() { return this; }
    }

    @Namespace("demo") public static native @ByVal Tensor sharpen(@Const @ByRef Tensor input, double amount);
    @Namespace("demo") public static native @ByVal Tensor sharpen(@Const @ByRef Tensor input);
    @Namespace("demo::detail") public static native @Name("native") int _native();
    public static native void seed(@Cast("uint64_t") long value);
}
