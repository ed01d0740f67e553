package demo;

import org.bytedeco.javacpp.*;
import org.bytedeco.javacpp.annotation.*;

@Name("demo::BlurOptions<2>") public class Blur2dOptions extends Pointer {
    public Blur2dOptions(Pointer p) {}
    public Blur2dOptions(@Cast("int64_t") long size) {}
    public native @Cast("torch::ExpandingArray<2>*") @ByRef @NoException(true) LongPointer radius();
    public native @ByRef @NoException(true) DoublePointer sigma();
    public native @Cast("bool*") @ByRef @NoException(true) BoolPointer normalize();
    public native @ByRef @NoException(true) SizesOptional size();
}
