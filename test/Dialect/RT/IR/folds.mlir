// Only a rule that is known to hold may go, although none has a result.
// RUN: scull-opt %s --canonicalize | FileCheck %s --implicit-check-not=rt.require

// CHECK: rt.require %{{.+}}, "never"
// CHECK: rt.require %{{.+}}, "maybe"
func.func @rules(%unknown: i1) {
  %true = arith.constant true
  %false = arith.constant false
  rt.require %true, "always"
  rt.require %false, "never"
  rt.require %unknown, "maybe"
  return
}
