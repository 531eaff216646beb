//===- ScheduleFlags.h - --schedule and --remarks ---------------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCHEDULEFLAGS_H
#define SCULL_TOOLS_SCHEDULEFLAGS_H

#include "scull/Compiler/StageRunner.h"
#include "llvm/Support/CommandLine.h"

namespace mlir::scull {

/// Runs a script of the transform dialect on each program that is read, after
/// its input stage. The schedules are then part of the program, and so of the
/// cache's key.
class ScheduleFlag : public StageObserver {
public:
  LogicalResult afterStage(StringRef stage, ModuleOp module) override;

  llvm::cl::opt<std::string> flag{
      "schedule", llvm::cl::value_desc("FILE"),
      llvm::cl::desc("A script of the transform dialect that annotates ops\n"
                     "with scull.schedule")};
};

/// Turns the planner's remarks into diagnostics.
class RemarksFlag : public StageObserver {
public:
  void configure(StringRef stage, PassManager &passes) override;
  bool watchesPasses() const override { return flag; }

  llvm::cl::opt<bool> flag{
      "remarks", llvm::cl::desc("Say why each fusion is taken or refused")};
};

} // namespace mlir::scull

#endif // SCULL_TOOLS_SCHEDULEFLAGS_H
