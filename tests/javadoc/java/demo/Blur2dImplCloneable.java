package demo;

import org.bytedeco.javacpp.*;
import org.bytedeco.javacpp.annotation.*;

@Name("torch::nn::Cloneable<demo::Blur2dImpl>") public class Blur2dImplCloneable extends Module {}
