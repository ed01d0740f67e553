// Hand-written pybind11, beside the generated bindings.
#include "bindings.h"

using models::Box;
using models::Detector;

TORCHBINDGEN_EXTRA(m) {
  m.def("grown", [](std::shared_ptr<Detector> detector, const Box& by) {
    detector->box.width += by.width;
    return detector;
  });
  m.def("wider", [](Box& a, Box& b) -> Box& { return a.width < b.width ? b : a; });
  m.def("boxes", [](int count) { return std::vector<Box>(count, Box{1, 1}); });
  m.def("weight_of", [](torch::nn::Linear layer) { return layer->weight; });
  m.def("with_bias", [](models::Parts parts) { return parts | models::Parts::kBias; });
}
