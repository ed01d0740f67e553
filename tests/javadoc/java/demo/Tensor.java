package demo;

import org.bytedeco.javacpp.*;
import org.bytedeco.javacpp.annotation.*;

@Namespace("at") public class Tensor extends Pointer {}
