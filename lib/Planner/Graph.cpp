//===- Graph.cpp - The values that a plan has to place --------------------===//

#include "Graph.h"

#include "LineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "scull/Dialect/Plan/IR/Contraction.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Planner/CostModel.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

Access Access::renamed(ArrayRef<int> names) const {
  return {tensor, llvm::map_to_vector<4>(loops, [&](int loop) {
            return loop == kNoLoop ? kNoLoop : names[loop];
          })};
}

Access plan::getAccess(linalg::GenericOp op, OpOperand &operand,
                       ArrayRef<int> loops) {
  Access access = {operand.get()};
  for (auto [size, index] :
       llvm::zip_equal(op.getShape(&operand),
                       op.getMatchingIndexingMap(&operand).getResults())) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    access.loops.push_back(loop && size != 1 ? loops[loop.getPosition()]
                                             : kNoLoop);
  }
  return access;
}

Loops plan::getInlinedLoops(const Access &access) {
  auto op = access.tensor.getDefiningOp<linalg::GenericOp>();
  Loops loops(op.getNumLoops(), kNoLoop);
  for (auto [loop, index] : llvm::zip_equal(
           access.loops, op.getIndexingMapsArray().back().getResults()))
    if (auto own = dyn_cast<AffineDimExpr>(index))
      loops[own.getPosition()] = loop;
  return loops;
}

SmallVector<Value> Anchor::getSources() const {
  SmallVector<Value> sources = llvm::to_vector(gathers);
  for (const Access &read : reads)
    sources.push_back(getViewBase(read.tensor));
  return sources;
}

bool Anchor::forbidsFusion() const {
  auto fuses = schedule ? schedule.getAs<BoolAttr>(kFuseKey) : nullptr;
  return fuses && !fuses.getValue();
}

static bool isRead(OpOperand &operand) {
  auto op = dyn_cast<linalg::GenericOp>(operand.getOwner());
  return op && op.isDpsInput(&operand) &&
         op.payloadUsesValueFromOperand(&operand);
}

/// Whether the user of `operand` reads each element more than once.
static bool isBroadcast(OpOperand &operand) {
  auto user = cast<linalg::GenericOp>(operand.getOwner());
  AffineMap map = user.getMatchingIndexingMap(&operand);
  for (auto [loop, size] : llvm::enumerate(user.getStaticLoopRanges()))
    if (size != 1 && !map.isFunctionOfDim(loop))
      return true;
  return false;
}

/// A target must find such a mask in memory, to test it ahead of a phase.
static bool isUnlikelyMask(OpOperand &operand) {
  auto user = cast<linalg::GenericOp>(operand.getOwner());
  return getUnlikelyMask(user, matchUpdate(user, 0)->element) == &operand;
}

namespace {
/// What it takes to compute one element of a value from scratch.
struct Expense {
  int64_t cost = 0;
  int ops = 1;
  /// Whether all elements are equal and no tensor is read.
  bool isUniform = true;
  /// The stored tensors of its own size that it reads, up to a few.
  llvm::SmallSetVector<Value, 4> streams;
  /// Its dimensions along which one of those is contiguous.
  llvm::SmallSetVector<unsigned, 2> contiguous;
};

enum class Need : uint8_t { None, SavesWork, Required };
} // namespace

static Expense readStored(Value tensor) {
  Expense read;
  read.streams.insert(tensor);
  ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
  while (!shape.empty() && shape.back() == 1)
    shape = shape.drop_back();
  if (!shape.empty())
    read.contiguous.insert(shape.size() - 1);
  return read;
}

/// Adds what `input` reads, which is the expense of `operand`.
static void addStreams(Expense &expense, OpOperand &operand,
                       const Expense &input) {
  if (expense.streams.size() <= kMostCheapStreams)
    expense.streams.insert_range(input.streams);
  auto op = cast<linalg::GenericOp>(operand.getOwner());
  AffineMap read = op.getMatchingIndexingMap(&operand),
            written = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  for (unsigned dim : input.contiguous)
    if (auto own = written.getResultPosition(read.getResult(dim)))
      expense.contiguous.insert(*own);
}

static Need getNeedForAnchor(linalg::GenericOp op, const Expense &expense) {
  if (!op.getRegionOutputArgs().front().use_empty() ||
      expense.ops > kMaxInlinedOps || op->hasAttr(kScheduleAttr))
    return Need::Required;
  SmallPtrSet<Operation *, 4> users;
  for (OpOperand &use : op.getResult(0).getUses()) {
    if (!isa<linalg::GenericOp>(use.getOwner()) ||
        (isBroadcast(use) && !expense.isUniform &&
         (!CostModel::isTrivial(expense.cost) || isUnlikelyMask(use))))
      return Need::Required;
    users.insert(use.getOwner());
  }
  // Transposing twice takes longer than storing the result.
  if (users.size() > 1 && expense.contiguous.size() > 1)
    return Need::Required;
  return !expense.isUniform && users.size() > 1 &&
                 !CostModel::isCheap(expense.cost, expense.streams.size())
             ? Need::SavesWork
             : Need::None;
}

/// The values that contractions read, behind any conversions.
static DenseSet<Value> findFactors(Block &body) {
  DenseSet<Value> factors;
  for (auto op : llvm::reverse(body.getOps<linalg::GenericOp>()))
    if (isContraction(op) ||
        (isConversion(op) && factors.erase(op.getResult(0))))
      factors.insert_range(op.getInputs());
  return factors;
}

/// A trial with recomputed values leaves the ops that they replace, in case it
/// is undone.
static DenseSet<Operation *> findDeadOps(Block &body) {
  DenseSet<Operation *> dead;
  for (Operation &op : llvm::reverse(body))
    if (llvm::all_of(op.getUsers(),
                     [&](Operation *user) {
                       return dead.contains(body.findAncestorOpInBlock(*user));
                     }) &&
        wouldOpBeTriviallyDead(&op))
      dead.insert(&op);
  return dead;
}

Graph::Graph(ImplicitLocOpBuilder &builder, Block &body,
             const DenseSet<Value> &recomputed, bool keepsProducts) {
  DenseMap<Value, Expense> inlined;
  DenseSet<Value> factors =
      keepsProducts ? findFactors(body) : DenseSet<Value>();
  DenseSet<Operation *> dead = findDeadOps(body);
  for (auto op : body.getOps<linalg::GenericOp>()) {
    if (dead.contains(op))
      continue;
    Expense expense = {estimateArithmetic(op)};
    expense.isUniform = !op.hasIndexSemantics() && op.getOps<ReadOp>().empty();
    SmallPtrSet<Value, 4> seen;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isRead(operand) || !seen.insert(operand.get()).second)
        continue;
      Expense input = inlined.lookup_or(operand.get(), Expense{0, 0, false});
      if (!isBroadcast(operand))
        addStreams(expense, operand,
                   inlined.contains(operand.get()) ? input
                                                   : readStored(operand.get()));
      expense.cost += input.isUniform ? 0 : input.cost;
      expense.ops += input.ops;
      expense.isUniform &= input.isUniform;
    }
    Need need = factors.contains(op.getResult(0))
                    ? Need::Required
                    : getNeedForAnchor(op, expense);
    if (need == Need::None ||
        (need == Need::SavesWork && recomputed.contains(op.getResult(0)))) {
      inlined[op.getResult(0)] = expense;
      continue;
    }
    addAnchor(builder, op);
    anchors.back().isOptional = need == Need::SavesWork;
    anchors.back().isProduct = keepsProducts && isContraction(op);
  }
  for (Operation &op : body)
    if (isa<func::ReturnOp>(op) || isLineOp(&op))
      for (Value operand : op.getOperands())
        if (std::optional<int> anchor = findAnchor(getViewBase(operand)))
          anchors[*anchor].isExported = true;
  for (auto check : body.getOps<rt::CheckOp>())
    for (Value word : {check.getCount(), check.getValue()})
      anchors[anchorOf.at(word)].isChecked = true;
  findPreliminaries();
}

void Graph::findPreliminaries() {
  auto isPreliminary = [&](int index) { return anchors[index].isPreliminary; };
  for (Anchor &anchor : llvm::reverse(anchors))
    anchor.isPreliminary = !anchor.isExported &&
                           (anchor.isChecked || !anchor.users.empty()) &&
                           llvm::all_of(anchor.users, isPreliminary);
  for (const Anchor &anchor : anchors)
    for (int user : anchor.users)
      anchors[user].isPreliminary &= anchor.isPreliminary;
}

std::optional<int> Graph::findAnchor(Value tensor) const {
  auto found = anchorOf.find(tensor);
  return found == anchorOf.end() ? std::nullopt : std::optional(found->second);
}

static void addWalks(Anchor &anchor, const Access &read) {
  auto type = cast<ShapedType>(read.tensor.getType());
  auto view = read.tensor.getDefiningOp<ViewOp>();
  if (!type.hasStaticShape())
    return;
  SmallVector<int64_t> strides = view ? llvm::to_vector(view.getStaticStrides())
                                      : computeSuffixProduct(type.getShape());
  for (auto [loop, stride] : llvm::zip_equal(read.loops, strides))
    if (loop != kNoLoop && ShapedType::isStatic(stride))
      anchor.walks.push_back({getViewBase(read.tensor), stride, loop});
}

/// Adds a walk for each term of a read's index that is a multiple of a loop.
static void addWalks(SmallVectorImpl<Walk> &walks, ReadOp read,
                     ArrayRef<int> loops) {
  // Shared sums would give exponentially many paths.
  SmallPtrSet<Operation *, 8> sums;
  SmallVector<std::pair<Value, int64_t>> terms = {{read.getIndex(), 1}};
  while (!terms.empty()) {
    auto [term, stride] = terms.pop_back_val();
    Operation *op = term.getDefiningOp();
    if (!op || op->getBlock() != read->getBlock())
      continue;
    if (auto loop = dyn_cast<linalg::IndexOp>(op);
        loop && loops[loop.getDim()] != kNoLoop)
      walks.push_back({read.getSource(), stride, loops[loop.getDim()]});
    if (isa<arith::AddIOp>(op) && sums.insert(op).second)
      terms.append({{op->getOperand(1), stride}, {op->getOperand(0), stride}});
    if (isa<arith::MulIOp>(op))
      if (std::optional<int64_t> factor =
              getConstantIntValue(op->getOperand(1)))
        terms.emplace_back(op->getOperand(0),
                           (Size(stride) * *factor).getStatic());
  }
}

/// Whether all that uses `index` is a term that `addWalks` finds.
static bool isOnlyWalked(Operation *index) {
  SetVector<Operation *> terms;
  terms.insert(index);
  for (size_t next = 0; next < terms.size(); ++next) {
    for (Operation *user : terms[next]->getUsers()) {
      if (isa<arith::AddIOp>(user) ||
          (isa<arith::MulIOp>(user) &&
           getConstantIntValue(user->getOperand(1))))
        terms.insert(user);
      else if (!isa<ReadOp>(user))
        return false;
    }
  }
  return true;
}

void Graph::addAnchor(ImplicitLocOpBuilder &builder, linalg::GenericOp op) {
  Anchor anchor = {op, matchUpdate(op, 0)->combiner, getLoopSizes(builder, op)};
  for (auto [loop, size] : llvm::enumerate(anchor.sizes))
    anchor.loops.push_back(size.is(1) ? kNoLoop : static_cast<int>(loop));
  anchor.write = getAccess(op, *op.getDpsInitOperand(0), anchor.loops);
  anchor.write.tensor = op.getResult(0);
  anchor.schedule = op->getAttrOfType<DictionaryAttr>(kScheduleAttr);
  SmallVector<Access> visited;
  collectReads(anchor, op, anchor.loops, visited);

  for (const Access &read : anchor.reads)
    addWalks(anchor, read);

  int index = static_cast<int>(anchors.size());
  anchor.awaited = findInputsOfLineOps(anchor.getSources());
  for (Value source : llvm::concat<Value>(anchor.getSources(), anchor.awaited))
    if (std::optional<int> producer = findAnchor(source))
      anchors[*producer].users.push_back(index);
  anchorOf[op.getResult(0)] = index;
  anchors.push_back(std::move(anchor));
}

void Graph::collectReads(Anchor &anchor, linalg::GenericOp op,
                         ArrayRef<int> loops,
                         SmallVectorImpl<Access> &visited) {
  anchor.computed.push_back(op);
  for (Operation &inner : *op.getBody()) {
    anchor.opCount += estimateInstructions(inner) > 0;
    if (auto index = dyn_cast<linalg::IndexOp>(inner);
        index && !isOnlyWalked(index))
      anchor.indexedLoops.push_back(loops[index.getDim()]);
    if (auto read = dyn_cast<ReadOp>(inner)) {
      anchor.gathers.push_back(read.getSource());
      auto &walks = anchor.gatherWalks.emplace_back();
      addWalks(walks, read, loops);
      anchor.walks.append(walks);
    }
  }
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isRead(operand))
      continue;
    Access access = getAccess(op, operand, loops);
    if (llvm::is_contained(visited, access))
      continue;
    visited.push_back(access);
    if (isInlined(access.tensor))
      collectReads(anchor, access.tensor.getDefiningOp<linalg::GenericOp>(),
                   getInlinedLoops(access), visited);
    else
      anchor.reads.push_back(std::move(access));
  }
}
