package demo;

import org.bytedeco.javacpp.*;
import org.bytedeco.javacpp.annotation.*;

@Name("c10::optional<std::vector<int64_t> >") public class SizesOptional extends Pointer {
    public native boolean has_value();
}
