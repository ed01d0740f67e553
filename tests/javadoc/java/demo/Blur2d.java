package demo;

import org.bytedeco.javacpp.*;
import org.bytedeco.javacpp.annotation.*;

@Namespace("demo") public class Blur2d extends Blur2dImplModuleHolder {
    public Blur2d(@SharedPtr Blur2dImpl module) {}
    public static native @ByVal Blur2d from_kernel(@Const @ByRef Tensor kernel);
}
