// Makes a C++ function an op of TensorFlow's, through the C interface that it keeps stable for plug-ins.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <new>
#include <stdexcept>
#include <vector>
#include "team.h"
#include "tensorflow/c/c_api.h"

// libtensorflow exports these, but its package leaves out their headers (tensorflow/c/ops.h and kernels.h).
extern "C" {
struct TF_OpDefinitionBuilder;
struct TF_ShapeInferenceContext;
struct TF_KernelBuilder;
struct TF_OpKernelConstruction;
struct TF_OpKernelContext;
TF_OpDefinitionBuilder* TF_NewOpDefinitionBuilder(const char*);
void TF_OpDefinitionBuilderAddAttr(TF_OpDefinitionBuilder*, const char*);
void TF_OpDefinitionBuilderAddInput(TF_OpDefinitionBuilder*, const char*);
void TF_OpDefinitionBuilderAddOutput(TF_OpDefinitionBuilder*, const char*);
void TF_OpDefinitionBuilderSetIsStateful(TF_OpDefinitionBuilder*, bool);
void TF_OpDefinitionBuilderSetShapeInferenceFunction(TF_OpDefinitionBuilder*,
                                                     void (*)(TF_ShapeInferenceContext*, TF_Status*));
void TF_ShapeInferenceContextSetUnknownShape(TF_ShapeInferenceContext*, TF_Status*);
void TF_RegisterOpDefinition(TF_OpDefinitionBuilder*, TF_Status*);
TF_KernelBuilder* TF_NewKernelBuilder(const char*, const char*, void* (*)(TF_OpKernelConstruction*),
                                      void (*)(void*, TF_OpKernelContext*), void (*)(void*));
void TF_RegisterKernelBuilder(const char*, TF_KernelBuilder*, TF_Status*);
void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction*, const char*, int32_t*, int32_t*, TF_Status*);
void TF_OpKernelConstruction_GetAttrInt32(TF_OpKernelConstruction*, const char*, int32_t*, TF_Status*);
void TF_OpKernelConstruction_GetAttrInt32List(TF_OpKernelConstruction*, const char*, int32_t*, int, TF_Status*);
void TF_OpKernelConstruction_GetAttrFloatList(TF_OpKernelConstruction*, const char*, float*, int, TF_Status*);
int TF_NumInputs(TF_OpKernelContext*);
int TF_NumOutputs(TF_OpKernelContext*);
void TF_GetInput(TF_OpKernelContext*, int, TF_Tensor**, TF_Status*);
void TF_SetOutput(TF_OpKernelContext*, int, const TF_Tensor*, TF_Status*);
TF_Tensor* TF_AllocateOutput(TF_OpKernelContext*, int, TF_DataType, const int64_t*, int, size_t, TF_Status*);
void TF_OpKernelContext_Failure(TF_OpKernelContext*, TF_Status*);
}

struct Status {
  TF_Status* const status = TF_NewStatus();
  ~Status() { TF_DeleteStatus(status); }
  operator TF_Status*() const { return status; }
  void check() const {
    if (TF_GetCode(status) != TF_OK) throw std::runtime_error(TF_Message(status));
  }
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

// Every op has the same attributes, and gives the lists its own meaning.
struct Attributes {
  int32_t threads = 1;
  std::vector<int32_t> ints;
  std::vector<float> floats;
};

struct Tensor {
  TF_Tensor* handle;
  long size() const { return TF_TensorElementCount(handle); }
  long rows() const { return TF_Dim(handle, 0); }
  long columns() const { return TF_Dim(handle, 1); }
  float* floats() const { return static_cast<float*>(TF_TensorData(handle)); }
  const int32_t* ints() const { return static_cast<int32_t*>(TF_TensorData(handle)); }
};

// One run of an op.
class Call : public Attributes {
  TF_OpKernelContext* const context;
  std::vector<TF_Tensor*> handles;
  Status status;

 public:
  Call(const Attributes& attributes, TF_OpKernelContext* context) : Attributes(attributes), context(context) {}
  ~Call() {
    for (TF_Tensor* handle : handles) TF_DeleteTensor(handle);
  }

  int inputs() const { return TF_NumInputs(context); }
  int outputs() const { return TF_NumOutputs(context); }

  Tensor input(int index) {
    TF_Tensor* handle = nullptr;
    TF_GetInput(context, index, &handle, status);
    status.check();
    handles.push_back(handle);
    return {handle};
  }

  float* allocate(int index, std::initializer_list<int64_t> shape) {
    size_t bytes = 4;
    for (int64_t side : shape) bytes *= side;
    TF_Tensor* handle = TF_AllocateOutput(context, index, TF_FLOAT, shape.begin(), shape.size(), bytes, status);
    status.check();
    handles.push_back(handle);
    return Tensor{handle}.floats();
  }

  // Hands an input on as an output, to be overwritten. The graph must have no other use for it.
  float* reuse(int index, Tensor tensor) {
    TF_SetOutput(context, index, tensor.handle, status);
    status.check();
    return tensor.floats();
  }
};

inline void* readAttributes(TF_OpKernelConstruction* node) {
  auto* attributes = new Attributes;
  Status status;
  int32_t ints = 0, floats = 0, unused;
  TF_OpKernelConstruction_GetAttrInt32(node, "threads", &attributes->threads, status);
  TF_OpKernelConstruction_GetAttrSize(node, "ints", &ints, &unused, status);
  TF_OpKernelConstruction_GetAttrSize(node, "floats", &floats, &unused, status);
  attributes->ints.resize(ints), attributes->floats.resize(floats);
  TF_OpKernelConstruction_GetAttrInt32List(node, "ints", attributes->ints.data(), ints, status);
  TF_OpKernelConstruction_GetAttrFloatList(node, "floats", attributes->floats.data(), floats, status);
  return attributes;
}

template <void (*kernel)(Call&)>
void compute(void* attributes, TF_OpKernelContext* context) {
  try {
    [[maybe_unused]] FlushDenormals flushing;
    Call call(*static_cast<Attributes*>(attributes), context);
    kernel(call);
  } catch (const std::exception& error) {
    Status status;
    TF_SetStatus(status, TF_INTERNAL, error.what());
    TF_OpKernelContext_Failure(context, status);
  }
}

// A `stateful` op is run for what it does to its inputs, so the graph's optimizer must leave it alone.
template <void (*kernel)(Call&)>
void defineOp(const char* name, bool stateful = false) {
  Status status;
  TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder(name);
  TF_OpDefinitionBuilderAddInput(op, "input: Tin");
  TF_OpDefinitionBuilderAddOutput(op, "output: N * float");
  for (const char* attribute : {"Tin: list(type)", "N: int", "threads: int", "ints: list(int)", "floats: list(float)"})
    TF_OpDefinitionBuilderAddAttr(op, attribute);
  TF_OpDefinitionBuilderSetIsStateful(op, stateful);
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, TF_ShapeInferenceContextSetUnknownShape);
  TF_RegisterOpDefinition(op, status);
  status.check();
  const auto release = [](void* attributes) { delete static_cast<Attributes*>(attributes); };
  TF_RegisterKernelBuilder(name, TF_NewKernelBuilder(name, "CPU", readAttributes, compute<kernel>, release), status);
  status.check();
}
