package demo;

import demo.global.demo;
import java.nio.LongBuffer;
import org.bytedeco.javacpp.*;
import org.bytedeco.javacpp.annotation.*;

/** Blurs. <pre>public void not_a_member()</pre> */
@Namespace("demo") @Properties(inherit = demo.class)
public class Blur2dImpl extends Blur2dImplBase {
    /** Pointer cast constructor. */
    public Blur2dImpl(Pointer p) {}
    /** Downcast constructor. */
    public Blur2dImpl(Module pointer) {}
    /** Native array allocator. */
    public Blur2dImpl(long size) {}
    public Blur2dImpl() {}
    public Blur2dImpl(@Const @ByRef Blur2dOptions options_) {}
    public Blur2dImpl(@ByVal @Cast("torch::ExpandingArray<2*2>*") LongPointer radius, double sigma) {}
    public Blur2dImpl(@ByVal @Cast("torch::ExpandingArray<2*2>*") LongPointer radius) {}
    public native Blur2dImpl position(long position);
    public native Blur2dImpl getPointer(long i);
    public native Module asModule();

    /** Applies the blur. <pre>public int not_a_member_either()</pre> */
    public native @ByVal Tensor forward(@Const @ByRef Tensor input,
        @Const @ByRef(nullValue = "c10::optional<std::vector<int64_t> >(c10::nullopt)") SizesOptional size,
        @Cast("bool") boolean exact);
    public native @ByVal Tensor forward(@Const @ByRef Tensor input);
    public native void label(@StdString BytePointer text, @StdString @ByRef(nullValue = "std::string(\"a, b\")") BytePointer tag);
    public native void label(@StdString String text, @StdString @ByRef(nullValue = "std::string(\"a, b\")") String tag);
    public native void resize(@Cast("int64_t*") @StdVector LongPointer sizes);
    public native void resize(@Cast("int64_t*") @StdVector LongBuffer sizes);
    public native void resize(@Cast("int64_t*") @StdVector long... sizes);
    public native @SharedPtr @Cast({"", "std::shared_ptr<torch::nn::Module>"}) Module child(demo.Edge edge);
    public native @Name("operator ()") @Const({false, false, true}) float apply(int index);
    @Deprecated public static native long count();
}
