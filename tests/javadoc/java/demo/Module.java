package demo;

import org.bytedeco.javacpp.*;
import org.bytedeco.javacpp.annotation.*;

@Namespace("torch::nn") public class Module extends Pointer {}
