package demo;

import org.bytedeco.javacpp.*;
import org.bytedeco.javacpp.annotation.*;

@Name("demo::BlurImpl<2,demo::Blur2dImpl>")
public class Blur2dImplBase extends Blur2dImplCloneable {
    public Blur2dImplBase(Pointer p) {}
    public native void pretty_print(@Cast("std::ostream*") @ByRef Pointer stream);
    /** The options with which this was constructed. */
    public native @ByRef Blur2dOptions options();
    public native Blur2dImplBase options(Blur2dOptions setter);
    public native @Cast("int64_t") long calls();
    public native Blur2dImplBase calls(long setter);
    public native @MemberGetter double gain();
}
