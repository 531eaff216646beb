//===- Hooks.h - Calls from generated code into the simulator ---*- C++ -*-===//

#ifndef SCULL_LIB_SIMULATOR_HOOKS_H
#define SCULL_LIB_SIMULATOR_HOOKS_H

#include "llvm/IR/IRBuilder.h"

namespace mlir::scull::xpu::sim {

template <typename T>
llvm::Value *getAddress(llvm::IRBuilder<> &builder, T *object) {
  return builder.CreateIntToPtr(
      builder.getInt64(reinterpret_cast<uintptr_t>(object)),
      builder.getPtrTy());
}

/// The bits of a scalar as another scalar type, cut or padded with zeros.
inline llvm::Value *convertBits(llvm::IRBuilder<> &builder, llvm::Value *value,
                                llvm::Type *type) {
  if (value->getType() == type)
    return value;
  if (value->getType()->isPointerTy())
    return builder.CreatePtrToInt(value, type);
  auto asInteger = [&](llvm::Type *scalar) {
    return builder.getIntNTy(scalar->getScalarSizeInBits());
  };
  value = builder.CreateBitCast(value, asInteger(value->getType()));
  return builder.CreateBitCast(
      builder.CreateZExtOrTrunc(value, asInteger(type)), type);
}

template <typename T>
llvm::Type *getHookType(llvm::IRBuilder<> &builder) {
  if constexpr (std::is_void_v<T>)
    return builder.getVoidTy();
  else if constexpr (std::is_pointer_v<T> || std::is_reference_v<T>)
    return builder.getPtrTy();
  else
    return builder.getIntNTy(8 * sizeof(T));
}

/// Calls `hook`, which takes pointers, references and 32- or 64-bit integers.
template <typename Result, typename... Parameters>
llvm::Value *
callHook(llvm::IRBuilder<> &builder, Result (*hook)(Parameters...),
         std::array<llvm::Value *, sizeof...(Parameters)> arguments) {
  std::array types = {getHookType<Parameters>(builder)...};
  for (auto [argument, type] : llvm::zip_equal(arguments, types))
    argument = convertBits(builder, argument, type);
  return builder.CreateCall(
      llvm::FunctionType::get(getHookType<Result>(builder), types, false),
      getAddress(builder, hook), arguments);
}

/// `Method<&Class::name>::call` is a hook that takes the object first.
template <auto Member>
struct Method;
template <typename Result, typename Class, typename... Parameters,
          Result (Class::*Member)(Parameters...)>
struct Method<Member> {
  static Result call(Class *object, Parameters... parameters) {
    return (object->*Member)(parameters...);
  }
};

} // namespace mlir::scull::xpu::sim

#endif // SCULL_LIB_SIMULATOR_HOOKS_H
