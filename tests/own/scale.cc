// An extension library for the tests: y = factor * x * x. The parameter `fault` makes it wrong.
#include "mxnet/lib_api.h"

using namespace mxnet::ext;
using Attributes = std::unordered_map<std::string, std::string>;
using Shapes = std::vector<std::vector<unsigned int>>;

static float factor(const Attributes& attributes) { return std::stof(attributes.at("factor")); }

static MXReturnValue forward(const Attributes& attributes, std::vector<MXTensor>* in, std::vector<MXTensor>* out,
                             const OpResource&) {
  const float scale = factor(attributes) * (attributes.at("fault") == "forward" ? 1.01f : 1.0f);
  const float* x = in->at(0).data<float>();
  for (int64_t i = 0; i < in->at(0).size(); ++i) out->at(0).data<float>()[i] = scale * x[i] * x[i];
  // Only a sanitizer can see this read, which is just past the output's end.
  if (attributes.at("fault") == "overread") volatile float past = out->at(0).data<float>()[in->at(0).size()];
  return MX_SUCCESS;
}

// A library is never told the request, so under `add` this overwrites.
static MXReturnValue backward(const Attributes& attributes, std::vector<MXTensor>* in, std::vector<MXTensor>* out,
                              const OpResource&) {
  const float *head = in->at(0).data<float>(), *x = in->at(1).data<float>();
  for (int64_t i = 0; i < in->at(0).size(); ++i) out->at(0).data<float>()[i] = head[i] * 2 * factor(attributes) * x[i];
  return MX_SUCCESS;
}

static MXReturnValue counts(const Attributes&, int* inputs, int* outputs) {
  *inputs = *outputs = 1;
  return MX_SUCCESS;
}

static MXReturnValue types(const Attributes&, std::vector<int>* in, std::vector<int>* out) {
  out->at(0) = in->at(0);
  return MX_SUCCESS;
}

static MXReturnValue shapes(const Attributes&, Shapes* in, Shapes* out) {
  out->at(0) = in->at(0);
  return MX_SUCCESS;
}

REGISTER_OP(scaled_square)
    .setForward(forward, "cpu")
    .setBackward(backward, "cpu")
    .setParseAttrs(counts)
    .setInferType(types)
    .setInferShape(shapes);

MXReturnValue initialize(int) { return MX_SUCCESS; }
