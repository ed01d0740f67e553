package demo;

import org.bytedeco.javacpp.*;
import org.bytedeco.javacpp.annotation.*;

@Name("torch::nn::ModuleHolder<demo::Blur2dImpl>") public class Blur2dImplModuleHolder extends Pointer {}
