//===- Resources.cpp - The bytes of a dense_resource ----------------------===//

#include "scull/Support/Resources.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "scull/Support/Size.h"

using namespace mlir;

FailureOr<ArrayRef<char>>
scull::getResourceBytes(DenseResourceElementsAttr resource, Location loc) {
  DenseResourceElementsHandle handle = resource.getRawHandle();
  if (!handle.getBlob())
    return emitError(loc, "the file has no data for the resource '")
           << handle.getKey() << "': export it without eliding resources";
  ArrayRef<char> bytes = handle.getBlob()->getData();
  ShapedType type = resource.getType();
  if (!type.getElementType().isIntOrFloat() ||
      !(product(llvm::to_vector_of<Size>(type.getShape())) *
        getElementBytes(type))
           .is(std::ssize(bytes)))
    return emitError(loc, "the resource '")
           << handle.getKey() << "' has " << bytes.size()
           << " bytes, which do not make a " << type;
  return bytes;
}
