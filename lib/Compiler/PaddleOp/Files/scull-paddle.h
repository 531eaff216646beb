// What Scull's operators for Paddle share. A device's header includes this
// after it has defined the type Program, and then defines `findShapes` and
// `launch`.

#ifndef SCULL_PADDLE_H
#define SCULL_PADDLE_H

#include "paddle/common/enforce.h"
#include "paddle/phi/api/ext/op_meta_info.h"
#include "paddle/phi/api/include/api.h"

#include <exception>

namespace {

using Shape = std::vector<int64_t>;
using Tensors = std::vector<paddle::Tensor>;

struct Port {
  paddle::DataType type;
  // A negative size stands for any size.
  Shape shape;
};

// A dimension of a result that is always that of an input.
struct SharedSize {
  size_t result, dim, input, inputDim;
};

struct Gradients {
  // A bit for each float input, or -1 for all of them.
  int wanted;
  Program first, second;
};

struct Operator {
  const char *name;
  std::vector<Port> inputs, results;
  std::vector<SharedSize> sharedSizes;
  Program forward;
  // The smallest sets come first.
  std::vector<Gradients> gradients;
  // Why a program of those is missing.
  const char *refusal;
};

const Operator &getOperator();

// A call's temporaries. On a device Paddle reuses freed memory in the order of
// the stream, so this may end before the kernels do.
struct Workspace {
  template <typename Size>
  static void *allocate(void *host, Size bytes) {
    Workspace &self = *static_cast<Workspace *>(host);
    try {
      self.blocks.push_back(paddle::experimental::empty(
          {static_cast<int64_t>(bytes)}, paddle::DataType::UINT8, self.place));
      return self.blocks.back().data();
    } catch (...) {
      self.failure = std::current_exception();
      return nullptr;
    }
  }

  phi::Place place;
  Tensors blocks;
  std::exception_ptr failure;
};

// The shapes of `count` results. Both throw if the program refuses the call.
std::vector<Shape> findShapes(const Program &program, const Tensors &inputs,
                              size_t count);
void launch(const Program &program, const Tensors &inputs, Tensors &results);

[[noreturn]] void refuse(const std::string &cause) {
  PADDLE_THROW(
      common::errors::InvalidArgument("%s: %s", getOperator().name, cause));
}

// Paddle gives no memory to an empty tensor.
void *getData(const paddle::Tensor &tensor) {
  return tensor.numel() ? const_cast<void *>(tensor.data()) : nullptr;
}

bool isFloat(const Port &port) {
  using Type = paddle::DataType;
  return port.type == Type::FLOAT16 || port.type == Type::BFLOAT16 ||
         port.type == Type::FLOAT32 || port.type == Type::FLOAT64;
}

std::vector<size_t> findFloats(const std::vector<Port> &ports) {
  std::vector<size_t> floats;
  for (size_t index = 0; index < ports.size(); ++index)
    if (isFloat(ports[index]))
      floats.push_back(index);
  return floats;
}

void checkType(size_t index, paddle::DataType type) {
  const paddle::DataType wanted = getOperator().inputs[index].type;
  if (type != wanted)
    refuse("input " + std::to_string(index) + " must be " +
           phi::DataTypeToString(wanted) + ", but is " +
           phi::DataTypeToString(type));
}

// A size of either that is not known fits any.
void checkShape(size_t index, const Shape &shape) {
  const Shape &wanted = getOperator().inputs[index].shape;
  if (!std::equal(
          shape.begin(), shape.end(), wanted.begin(), wanted.end(),
          [](int64_t x, int64_t y) { return x < 0 || y < 0 || x == y; }))
    refuse("input " + std::to_string(index) + " must have the shape " +
           common::make_ddim(wanted).to_str() + ", but has " +
           common::make_ddim(shape).to_str());
}

paddle::Tensor makeDense(const paddle::Tensor &tensor) {
  return tensor.is_contiguous() ? tensor : tensor.contiguous();
}

// Those of the forward operator, with which each gradient's start.
Tensors takeInputs(const paddle::CustomOpKernelContext &context) {
  Tensors inputs;
  for (size_t index = 0; index < getOperator().inputs.size(); ++index) {
    const paddle::Tensor &input = context.InputAt(index);
    if (!input.defined() || !input.is_dense_tensor())
      refuse("input " + std::to_string(index) + " must be a dense tensor");
    checkType(index, input.dtype());
    checkShape(index, input.shape());
    if (input.place().GetType() != kDevice ||
        input.place() != context.InputAt(0).place())
      refuse("input " + std::to_string(index) + " is on " +
             input.place().DebugString() + ", but all must be on one " +
             phi::AllocationTypeStr(kDevice));
    inputs.push_back(makeDense(input));
  }
  return inputs;
}

// Paddle may leave out the cotangent of what a loss does not depend on.
paddle::Tensor takeCotangent(const paddle::Tensor &given, const Shape &shape,
                             paddle::DataType type, const phi::Place &place) {
  if (!given.initialized() || !given.numel())
    return paddle::experimental::full(shape, 0, type, place);
  if (given.place() != place)
    refuse("a gradient is on " + given.place().DebugString() +
           ", and its tensor on " + place.DebugString());
  return makeDense(
      given.dtype() == type ? given : paddle::experimental::cast(given, type));
}

// Appends those of the forward operator's float results, which follow its
// inputs.
void takeCotangents(const paddle::CustomOpKernelContext &context,
                    Tensors &tensors) {
  const Operator &op = getOperator();
  const std::vector<Shape> shapes =
      findShapes(op.forward, tensors, op.results.size());
  for (const size_t result : findFloats(op.results))
    tensors.push_back(takeCotangent(context.InputAt(tensors.size()),
                                    shapes[result], op.results[result].type,
                                    tensors.front().place()));
}

const Gradients &chooseGradients(const paddle::CustomOpKernelContext &context) {
  const int wanted = context.AttrAt<int>(0);
  for (const Gradients &set : getOperator().gradients)
    if ((wanted & ~set.wanted) == 0)
      return set;
  return getOperator().gradients.back();
}

bool has(const Gradients &set, size_t bit) {
  return set.wanted < 0 || (set.wanted >> bit & 1);
}

// Gives the gradient of each float input, and then of each of the first `more`
// tensors after the inputs.
void runGradients(paddle::CustomOpKernelContext *context, const Gradients &set,
                  const Program &program, const Tensors &tensors, size_t more) {
  const Operator &op = getOperator();
  if (!program)
    PADDLE_THROW(common::errors::Unimplemented("%s has no such gradient: %s",
                                               op.name, op.refusal));
  std::vector<size_t> varied = findFloats(op.inputs);
  const size_t optional = varied.size();
  for (size_t index = 0; index < more; ++index)
    varied.push_back(op.inputs.size() + index);
  Tensors all, computed;
  for (size_t bit = 0; bit < varied.size(); ++bit) {
    const paddle::Tensor &like = tensors[varied[bit]];
    const bool isWanted = bit >= optional || has(set, bit);
    // Paddle insists on a tensor even for a gradient that it throws away.
    all.push_back(isWanted ? paddle::experimental::empty_like(like)
                           : paddle::experimental::full({1}, NAN, like.dtype(),
                                                        like.place()));
    if (isWanted)
      computed.push_back(all.back());
  }
  launch(program, tensors, computed);
  context->ValidateAndAssignOutputs(all);
}

void forward(paddle::CustomOpKernelContext *context) {
  const Operator &op = getOperator();
  const Tensors inputs = takeInputs(*context);
  Tensors results;
  for (const Shape &shape : findShapes(op.forward, inputs, op.results.size()))
    results.push_back(paddle::experimental::empty(
        shape, op.results[results.size()].type, inputs.front().place()));
  launch(op.forward, inputs, results);
  context->ValidateAndAssignOutputs(results);
}

void backward(paddle::CustomOpKernelContext *context) {
  Tensors tensors = takeInputs(*context);
  takeCotangents(*context, tensors);
  const Gradients &set = chooseGradients(*context);
  runGradients(context, set, set.first, tensors, 0);
}

void backwardTwice(paddle::CustomOpKernelContext *context) {
  const Operator &op = getOperator();
  Tensors tensors = takeInputs(*context);
  takeCotangents(*context, tensors);
  const Gradients &set = chooseGradients(*context);
  const size_t first = tensors.size();
  const std::vector<size_t> floats = findFloats(op.inputs);
  for (size_t bit = 0; bit < floats.size(); ++bit) {
    const paddle::Tensor like = tensors[floats[bit]];
    if (has(set, bit))
      tensors.push_back(takeCotangent(context->InputAt(first + bit),
                                      like.shape(), like.dtype(),
                                      like.place()));
  }
  runGradients(context, set, set.second, tensors, first - op.inputs.size());
}

using Attributes = std::vector<paddle::any>;

std::vector<Shape> inferShapes(const std::vector<Shape> &inputs,
                               const std::vector<std::vector<Shape>> &,
                               const Attributes &) {
  const Operator &op = getOperator();
  for (size_t index = 0; index < op.inputs.size(); ++index)
    checkShape(index, inputs[index]);
  std::vector<Shape> shapes;
  for (const Port &result : op.results)
    shapes.push_back(result.shape);
  for (const SharedSize &size : op.sharedSizes)
    shapes[size.result][size.dim] = inputs[size.input][size.inputDim];
  return shapes;
}

std::vector<paddle::DataType>
inferTypes(const std::vector<paddle::DataType> &inputs,
           const std::vector<std::vector<paddle::DataType>> &,
           const Attributes &) {
  const Operator &op = getOperator();
  for (size_t index = 0; index < op.inputs.size(); ++index)
    checkType(index, inputs[index]);
  std::vector<paddle::DataType> types;
  for (const Port &result : op.results)
    types.push_back(result.type);
  return types;
}

// A gradient has the shape and the type of what it is the gradient of.
template <int Order, typename T>
std::vector<T> inferGradients(const std::vector<T> &inputs,
                              const std::vector<std::vector<T>> &,
                              const Attributes &) {
  const Operator &op = getOperator();
  std::vector<T> found;
  for (const size_t input : findFloats(op.inputs))
    found.push_back(inputs[input]);
  if (Order == 2)
    std::copy_n(inputs.begin() + op.inputs.size(),
                findFloats(op.results).size(), std::back_inserter(found));
  return found;
}

// Paddle connects the three operators by the names of their tensors.
bool registerOperator(const char *name) {
  using Names = std::vector<std::string>;
  using paddle::Grad;
  const Operator &op = getOperator();
  Names inputs, results, first, second;
  for (size_t index = 0; index < op.inputs.size(); ++index)
    inputs.push_back("X" + std::to_string(index));
  for (size_t index = 0; index < op.results.size(); ++index)
    results.push_back("Y" + std::to_string(index));
  auto add = [&](size_t order, const Names &outputs, paddle::KernelFunc kernel,
                 paddle::InferShapeFunc shapes, paddle::InferDtypeFunc types) {
    paddle::OpMetaInfoBuilder(name, order)
        .Inputs(Names(inputs))
        .Outputs(Names(outputs))
        .Attrs({"wanted: int"})
        .SetKernelFn(kernel)
        .SetInferShapeFn(shapes)
        .SetInferDtypeFn(types);
  };
  add(0, results, forward, inferShapes, inferTypes);
  if (op.gradients.empty())
    return true;

  for (const size_t input : findFloats(op.inputs)) {
    first.push_back(Grad(inputs[input]));
    second.push_back(paddle::New(first.back()));
  }
  for (const size_t result : findFloats(op.results)) {
    inputs.push_back(Grad(results[result]));
    second.push_back(Grad(inputs.back()));
  }
  add(1, first, backward, inferGradients<1, Shape>,
      inferGradients<1, paddle::DataType>);
  for (const std::string &gradient : first)
    inputs.push_back(Grad(gradient));
  add(2, second, backwardTwice, inferGradients<2, Shape>,
      inferGradients<2, paddle::DataType>);
  return true;
}

} // namespace

#endif // SCULL_PADDLE_H
