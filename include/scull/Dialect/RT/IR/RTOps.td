// The rt dialect: what compiled code asks of the runtime.

#ifndef SCULL_RT_OPS_TD
#define SCULL_RT_OPS_TD

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def RT_Dialect : Dialect {
  let name = "rt";
  let cppNamespace = "::mlir::scull::rt";
  let summary = "Requests to the runtime";
  let description = [{
    An entry function computes sizes, asks for memory and launches kernels, in
    branches and loops if the program has them. Only kernels, `rt.test` and
    `rt.copy` touch memory. Once a request has failed
    the runtime ignores the rest and reports the first failure, so the function
    needs no error paths.
  }];
}

class RT_Op<string mnemonic, list<Trait> traits = []>
    : Op<RT_Dialect, mnemonic, traits>;

def RT_ResultOp : RT_Op<"result"> {
  let summary = "Allocates a result of the entry function";
  let description = [{
    The buffer is aligned to 64 bytes, and passes to the caller.

    ```mlir
    %out = rt.result 0 (%rows) : memref<?x8xf32>
    ```
  }];
  let arguments = (ins I64Attr:$index, Variadic<Index>:$sizes);
  let results = (outs AnyMemRef:$buffer);
  let assemblyFormat = "$index (` ` `(` $sizes^ `)`)? attr-dict `:` type($buffer)";
  let hasVerifier = 1;
}

def RT_ArenaOp : RT_Op<"arena"> {
  let summary = "Allocates the memory of all temporaries, until the call ends";
  let arguments = (ins Index:$bytes);
  let results = (outs MemRefRankOf<[I8], [1]>:$buffer);
  let assemblyFormat = "$bytes attr-dict `:` type($buffer)";
}

def RT_KeepOp : RT_Op<"keep"> {
  let summary = "A buffer that keeps its elements from call to call";
  let description = [{
    The buffer is aligned to 64 bytes. Kernels write to it only where
    `rt.first` holds, and it lasts as long as the loaded program.

    ```mlir
    %folded = rt.keep : memref<64x576xf32>
    ```
  }];
  let results = (outs AnyStaticShapeMemRef:$buffer);
  let assemblyFormat = "attr-dict `:` type($buffer)";
  let hasVerifier = 1;
}

def RT_FirstOp : RT_Op<"first", [Pure]> {
  let summary = "Whether this call has to fill the kept buffers";
  let description = [{
    It holds in every call that starts before one has succeeded. Each such call
    has buffers of its own, and those of the first to succeed are kept. So no
    call waits for another, or sees buffers that are half filled.
  }];
  let results = (outs I1:$isFirst);
  let builders = [OpBuilder<(ins), [{
    $_state.addTypes($_builder.getI1Type());
  }]>];
  let assemblyFormat = "attr-dict";
}

def RT_TasksOp : RT_Op<"tasks", [NoTerminator, SingleBlock]> {
  let summary = "A kernel and its launch, before the two are separated";
  let description = [{
    The body runs once for each task, in any order or all at once. Unlike an
    `scf.forall` it stays a kernel even if it has one task, since only kernels
    may touch memory. `cycles` is as in `rt.launch`.

    ```mlir
    rt.tasks %count cycles %cycles {
    ^bb0(%task: index):
      ...
    }
    ```
  }];
  let arguments = (ins Index:$count, Optional<Index>:$cycles);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$count (`cycles` $cycles^)? $region attr-dict";
  let hasVerifier = 1;
}

def RT_LaunchOp : RT_Op<"launch",
    [AttrSizedOperandSegments, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel's tasks on any threads, and waits for them";
  let description = [{
    The kernel takes the number of its task, `scratch` bytes that no concurrent
    task shares, and the arguments. `cycles` is roughly how long all tasks take
    on one core, which decides whether sleeping threads are worth waking.

    ```mlir
    rt.launch @kernel tasks %count scratch %bytes (%x) : memref<4096xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Index:$tasks,
      Optional<Index>:$cycles, Index:$scratch,
      Variadic<AnyTypeOf<[AnyStridedMemRef, Index]>>:$arguments);
  let assemblyFormat = [{
    $kernel `tasks` $tasks (`cycles` $cycles^)? `scratch` $scratch ` `
    `(` $arguments `)` attr-dict (`:` type($arguments)^)?
  }];
}

def RT_DeviceCodeOp : RT_Op<"device_code", [HasParent<"::mlir::ModuleOp">]> {
  let summary = "The kernels of a GPU, which then holds all buffers";
  let description = [{
    The API is "cuda", with PTX, or "opencl", with SPIR-V. In a module that has
    this op, arguments, results and the arena are in the device's memory.
  }];
  let arguments = (ins StrAttr:$api, StrAttr:$image);
  let assemblyFormat = "$api `,` $image attr-dict";
  let hasVerifier = 1;
}

def RT_DispatchOp : RT_Op<"dispatch"> {
  let summary = "Queues a kernel of the device's code";
  let description = [{
    A buffer is passed as its address. With no blocks nothing happens.

    ```mlir
    rt.dispatch "kernel_0" blocks %count threads 256 (%x) : memref<0xf32>
    ```
  }];
  let arguments = (ins StrAttr:$kernel, Index:$blocks, I64Attr:$threads,
      Variadic<AnyTypeOf<[AnyStaticShapeMemRef, Index]>>:$arguments);
  let assemblyFormat = [{
    $kernel `blocks` $blocks `threads` $threads ` ` `(` $arguments `)` attr-dict
    (`:` type($arguments)^)?
  }];
}

def RT_UploadOp : RT_Op<"upload", [AllTypesMatch<["source", "buffer"]>]> {
  let summary = "A copy of a constant on the device, which the first call makes";
  let arguments = (ins AnyStaticShapeMemRef:$source);
  let results = (outs AnyStaticShapeMemRef:$buffer);
  let assemblyFormat = "$source attr-dict `:` type($source)";
}

def RT_StreamedOp : RT_Op<"streamed",
    [Pure, AllTypesMatch<["source", "buffer"]>]> {
  let summary = "A buffer whose stores may go around the cache";
  let description = [{
    They do if the condition holds, and each row of the buffer must then start
    on a cache line. This is for kernels, and the vectoriser removes it.

    ```mlir
    %out = rt.streamed %result if %large : memref<?x1024xf32>
    ```
  }];
  let arguments = (ins AnyStridedMemRef:$source, I1:$condition);
  let results = (outs AnyStridedMemRef:$buffer);
  let assemblyFormat = "$source `if` $condition attr-dict `:` type($source)";
}

def RT_RequireOp : RT_Op<"require"> {
  let summary = "Fails the call unless a rule on sizes holds";
  let description = [{
    Each `{}` in the message stands for the next value.

    ```mlir
    rt.require %equal, "sizes {} and {} must be equal" (%a, %b)
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message,
                       Variadic<Index>:$values);
  let assemblyFormat =
      "$condition `,` $message (` ` `(` $values^ `)`)? attr-dict";
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def RT_CheckOp : RT_Op<"check", [AllTypesMatch<["count", "value"]>]> {
  let summary = "Fails the call if a kernel has found values that break a rule";
  let description = [{
    A kernel reports them by two ordinary reductions: how many there are, and
    one of them. The runtime waits for the count, and unless it is 0 runs no
    later kernel. The first `{}` in the message, if it has any, stands for the
    value, and each other for the next size. Until bufferisation the two are
    tensors.

    ```mlir
    rt.check %count, %value, "label {} of {} classes" (%n) : memref<i64>
    ```
  }];
  defvar word = AnyTypeOf<[0DTensorOf<[I64]>, MemRefRankOf<[I64], [0]>]>;
  let arguments = (ins word:$count, word:$value, StrAttr:$message,
                       Variadic<Index>:$sizes);
  let assemblyFormat = [{
    $count `,` $value `,` $message (` ` `(` $sizes^ `)`)? attr-dict
    `:` type($count)
  }];
  let hasVerifier = 1;
}

def RT_TestOp : RT_Op<"test"> {
  let summary = "Reads the mask that decides a branch or a loop";
  let description = [{
    It is false once the call has failed or is interrupted, and in a call that
    only asks for the shapes of the results.

    ```mlir
    %goes_on = rt.test %mask : memref<i8>
    ```
  }];
  let arguments = (ins MemRefRankOf<[I8], [0]>:$mask);
  let results = (outs I1:$holds);
  let assemblyFormat = "$mask attr-dict `:` type($mask)";
}

def RT_AliveOp : RT_Op<"alive"> {
  let summary = "What `rt.test` gives for a mask that is set";
  let results = (outs I1:$holds);
  let assemblyFormat = "attr-dict";
}

def RT_CopyOp : RT_Op<"copy"> {
  let summary = "Copies the start of one dense buffer to another, or to itself";
  let description = [{
    ```mlir
    rt.copy %bytes of %init to %carried : memref<4x8xf32>, memref<4x8xf32>
    ```
  }];
  let arguments = (ins Index:$bytes, AnyStridedMemRef:$source,
                       AnyStridedMemRef:$target);
  let assemblyFormat = [{
    $bytes `of` $source `to` $target attr-dict `:` type($source) `,` type($target)
  }];
}

def RT_MarkOp : RT_Op<"mark"> {
  let summary = "Tells a profiler which kernel of the plan starts";
  let description = [{
    Only code that is compiled to be profiled has it.

    ```mlir
    rt.mark 3
    ```
  }];
  let arguments = (ins I64Attr:$kernel);
  let assemblyFormat = "$kernel attr-dict";
}

#endif // SCULL_RT_OPS_TD
