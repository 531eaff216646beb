//===- Attention.cpp - ONNX's attention ops -------------------------------===//

#include "Ops.h"

#include "scull/Import/Common/Flow.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

using namespace mlir::scull::importer::onnx;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// From `[batch, length, heads * width]` to `[batch, heads, length, width]`.
static Term splitHeads(Term x, int64_t heads) {
  return transpose(regroup(x.ofRank(3), 2, 1, {heads, -1}), {0, 2, 1, 3});
}

static Term joinHeads(Term x) {
  return regroup(transpose(x, {0, 2, 1, 3}), 2, 2, Size(-1));
}

static Term scaleByWidth(const Call &c, Term x, Size width) {
  if (double scale = c.getReal("scale", 0); scale != 0)
    return x * scale;
  return x * c.importer.fromSize(width, x.getElement()).apply("rsqrt");
}

/// `scores`, with -inf for each key that its query must not see.
static Term applyMasks(const Call &c, Term scores) {
  auto keep = [&](Term isSeen) { scores = select(isSeen, scores, -kInfinity); };
  if (Term mask = c.find(3)) {
    Sizes low(mask.getRank(), 0), high = low;
    if (mask.getRank() > 0 && c.node.version > 23)
      high.back() =
          atLeastZero(c.importer, scores.getSize(-1) - mask.getSize(-1));
    mask = pad(mask, low, high, Border::Constant,
               mask.isMask() ? Term() : mask.number(-kInfinity));
    if (mask.isMask())
      keep(mask);
    else
      scores = scores + carryAs(mask, scores.getElement());
  }
  Term key = indicesAlong(scores, 3), query = indicesAlong(scores, 2);
  if (c.find(4))
    query = query + c.importer.fromSize(c[4].getSize(2));
  if (c.find(6)) {
    Term length = alongAxis(c[6], 0, 4);
    keep(key < length);
    query = query + length - c.importer.fromSize(scores.getSize(2));
  }
  if (c.getFlag("is_causal"))
    keep(key <= query);
  if (int64_t left = c.getInteger("left_window_size", -1); left >= 0)
    keep(query - key <= c.importer.fromSize(left));
  if (int64_t right = c.getInteger("right_window_size", -1); right >= 0)
    keep(key - query <= c.importer.fromSize(right));
  return scores;
}

/// A product in which each head of `shared` serves a group of those of `x`.
static Term multiplyGrouped(Term x, Term shared, bool transposes) {
  Term product =
      regroup(x, 1, 1, {shared.getSize(1), -1})
          .apply("matmul", unsqueeze(carryAs(shared, x.getElement()), 2),
                 {{"transpose_y", transposes}});
  return regroup(product, 1, 2, x.getSize(1));
}

static Items convertAttention(const Call &c) {
  bool isPacked = c[0].getRank() == 3;
  auto unpack = [&](Term x, StringRef heads) {
    return isPacked ? splitHeads(x, c.getInteger(heads)) : x.ofRank(4);
  };
  Term query = unpack(c[0], "q_num_heads"), key = unpack(c[1], "kv_num_heads"),
       value = unpack(c[2], "kv_num_heads");
  if (c.find(4) || c.find(5)) {
    if (c.find(6))
      refuse("it has both a past and the lengths of a cache");
    key = concat({c[4], key}, 2);
    value = concat({c[5], value}, 2);
  }
  // The choices for its last output.
  std::array<Term, 4> scores;
  scores[0] = scores[1] =
      scaleByWidth(c, multiplyGrouped(query, key, true), query.getSize(3));
  if (double cap = c.getReal("softcap", 0); cap > 0)
    scores[1] = (scores[0] / cap).apply("tanh") * cap;
  scores[2] = applyMasks(c, scores[1]).apply("same_shape", scores[1]);
  ElementType own = query.getElement();
  scores[3] =
      carryAs(carryAs(scores[2], getElement(c, "softmax_precision", own))
                  .apply("softmax", {}, {{"allow_masked", true}}),
              own);
  Term y = multiplyGrouped(scores[3], value, false);
  auto shown = static_cast<size_t>(c.getInteger("qk_matmul_output_mode", 0));
  if (shown >= scores.size())
    refuse("its qk_matmul_output_mode must be from 0 to 3");
  return {isPacked ? joinHeads(y) : y, key, value, scores[shown]};
}

static Term convertRotaryEmbedding(const Call &c) {
  bool isPacked = c[0].getRank() == 3, isInterleaved = c.getFlag("interleaved");
  Term x =
      isPacked ? splitHeads(c[0], c.getInteger("num_heads")) : c[0].ofRank(4);
  Size width = x.getSize(3), turned = c.getInteger("rotary_embedding_dim", 0);
  turned = turned.is(0) ? width : turned;
  Size half = divide(turned, 2);
  auto angles = [&](Term table) {
    table = c.find(3) ? take(table, c[3], 0, "RotaryEmbedding") : table;
    return unsqueeze(table.ofRank(3), 1);
  };
  Term cosine = angles(c[1]), sine = angles(c[2]);
  Term pairs = regroup(narrow(x, 3, 0, turned), 3, 1,
                       isInterleaved ? Sizes{half, 2} : Sizes{2, half});
  int64_t axis = isInterleaved ? 4 : 3;
  Term first = pick(pairs, axis, 0), second = pick(pairs, axis, 1);
  pairs = stack(
      {first * cosine - second * sine, first * sine + second * cosine}, axis);
  x = concat(
      {regroup(pairs, 3, 2, turned),
       narrow(x, 3, turned, width.isSameAs(turned) ? 0 : width - turned)},
      3);
  return isPacked ? joinHeads(x) : x;
}

static Items convertLinearAttention(const Call &c) {
  StringRef rule =
      c.getChoice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  bool decays = rule.starts_with("gated"), corrects = rule.ends_with("delta");
  if (decays != bool(c.find(4)) || corrects != bool(c.find(5)))
    refuse("its inputs do not suit its update_rule");
  int64_t keyHeads = c.getInteger("kv_num_heads"),
          heads = c.getInteger("v_num_heads", 0);
  heads = heads ? heads : keyHeads;
  // Each becomes `[steps, batch, heads, width]`.
  auto toRows = [&](Term x, Size count) {
    return transpose(regroup(widen(x).ofRank(3), 2, 1, {count, -1}),
                     {1, 0, 2, 3});
  };
  auto toSharedRows = [&](Term x, int64_t count) {
    return repeatEach(toRows(x, count), 2, divide(heads, keyHeads));
  };
  Term query = toSharedRows(c[0], c.getInteger("q_num_heads"));
  Terms inputs = {regroup(query, 2, 1, {heads, -1}),
                  toSharedRows(c[1], keyHeads), toRows(c[2], heads)};
  if (decays)
    inputs.push_back(toRows(c[4], heads).apply("exp"));
  if (corrects)
    inputs.push_back(toRows(c[5], c[5].getSize(-1)));
  Term start =
      fill(query, 0,
           {query.getSize(1), heads, query.getSize(3), inputs[2].getSize(3)});
  if (c.find(3))
    start = widen(c[3]).apply("same_shape", start);
  Terms results = buildLoop(
      c.importer, query.getSize(0), start, inputs, [&](ArrayRef<Term> given) {
        Term state = given[0], key = given[2], value = given[3];
        if (decays)
          state = state * unsqueeze(given[4], -1);
        if (corrects)
          value =
              given.back() * (value - einsum("bhk,bhkv->bhv", {key, state}));
        state = state + unsqueeze(key, -1) * unsqueeze(value, -2);
        Terms next = {state, einsum("bhgk,bhkv->bhgv", {given[1], state})};
        if (c.wants(2))
          next.push_back(state);
        return next;
      });
  Term y =
      regroup(moveAxis(results[1], 0, 1), 2, 3,
              product(ArrayRef<Size>(results[1].getSizes()).drop_front(2)));
  ElementType stored = (c.find(3) ? c[3] : c[0]).getElement();
  return {carryAs(scaleByWidth(c, y, query.getSize(3)), c[0].getElement()),
          carryAs(results[0], stored),
          c.wants(2) ? carryAs(moveAxis(results[2], 0, 1), stored) : Term()};
}

void onnx::addAttention(Rules &rules) {
  rules.add("Attention",
            "is_causal kv_num_heads left_window_size q_num_heads "
            "qk_matmul_output_mode right_window_size scale softcap "
            "softmax_precision",
            convertAttention);
  rules.add("RotaryEmbedding", "interleaved num_heads rotary_embedding_dim",
            convertRotaryEmbedding);
  rules.add("LinearAttention",
            "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads",
            convertLinearAttention);
}
