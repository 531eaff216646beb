//===- Program.cpp - Read the ops of a saved program into a graph ---------===//

#include "Program.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;
namespace json = llvm::json;

constexpr size_t kLongestName = 255, kHighestRank = 9;

namespace {
/// A part of the document. It refuses to be anything but what it is.
class Field {
public:
  Field(const json::Value &value) : value(&value) {}

  std::optional<Field> find(StringRef key) const {
    if (!value->getAsObject())
      reject("an object");
    const json::Value *found = value->getAsObject()->get(key);
    return found ? std::optional<Field>(*found) : std::nullopt;
  }
  Field operator[](StringRef key) const {
    if (std::optional<Field> found = find(key))
      return *found;
    refuse("'{0}' is missing", key);
  }
  Field at(size_t index) const {
    if (index >= getList().size())
      refuse("a list has {0}, which is too few",
             countOf(std::ssize(getList()), "element"));
    return getList()[index];
  }
  Field getOnly() const {
    if (getList().size() != 1)
      reject("a list of one");
    return at(0);
  }
  const json::Array &getList() const {
    if (!value->getAsArray())
      reject("a list");
    return *value->getAsArray();
  }
  /// A tool that rewrites JSON may spell 6 as 6.0.
  int64_t getInteger() const {
    std::optional<double> number = value->getAsNumber();
    bool fits = number && (*number < 0x1p63 || value->getAsUINT64());
    std::optional<int64_t> integer =
        fits ? value->getAsInteger() : std::nullopt;
    if (!integer)
      reject("an integer of 64 bits");
    return *integer;
  }
  double getReal() const {
    std::optional<double> number = value->getAsNumber();
    if (!number)
      reject("a number");
    return *number;
  }
  bool getFlag() const {
    if (std::optional<bool> flag = value->getAsBoolean())
      return *flag;
    if (value->getAsNumber() != 0 && value->getAsNumber() != 1)
      reject("true or false");
    return value->getAsNumber() == 1;
  }
  StringRef getName() const {
    std::optional<StringRef> text = value->getAsString();
    if (!text || text->size() > kLongestName)
      reject("a name");
    return *text;
  }
  std::optional<StringRef> findText() const { return value->getAsString(); }

private:
  [[noreturn]] void reject(StringRef wanted) const {
    constexpr size_t kShown = 30;
    std::string text = llvm::formatv("{0}", *value);
    refuse("{0}{1} is not {2}", toPrintable(StringRef(text).take_front(kShown)),
           text.size() > kShown ? "..." : "", wanted);
  }

  const json::Value *value;
};

class ProgramReader {
public:
  Program read(Field root);

  /// What is being read, for messages.
  std::string place = "its list of ops";

private:
  /// What an op that works in place changes. Several numbers may stand for one.
  struct Variable {
    std::string value;
    bool isParameter = false;
  };
  /// A block that has been read.
  struct Nested {
    std::shared_ptr<Graph> graph;
    /// The last value of each outer variable that it changes.
    std::map<size_t, std::string> changed;
  };

  void readOp(Field op, Graph &graph);
  void readParameter(Field op);
  void readResults(Field op, Node &node);
  Nested readBlock(Field block);
  void readBranches(Field op, Node &node);
  void readLoop(Field op, Node &node);
  Port readPort(Field type, std::string name);

  /// `wanted`, or a name like it that no value has yet.
  std::string claim(const std::string &wanted);
  Port define(Field number, Field type, std::string name = "");
  size_t findVariable(Field number) const;
  void assign(size_t variable, const Node &node, const std::string &value);
  /// Adds an output for the next value of `variable`.
  void addChange(Node &node, size_t variable);

  Program program;
  std::vector<Variable> variables;
  std::map<int64_t, size_t> numbers;
  /// Each variable that has been changed, with the value that it had.
  std::vector<std::pair<size_t, std::string>> changes;
  /// By their `col`, since a converted program may have them in any order.
  std::multimap<int64_t, Port> inputs, outputs;
  llvm::StringSet<> names;
  int64_t count = 0;
};
} // namespace

static void readAttribute(Field attribute, Setting &setting) {
  StringRef kind = attribute["#"].getName();
  if (kind == "0.a_array") {
    for (Field element : attribute["D"].getList())
      readAttribute(element, setting);
  } else if (kind == "1.a_intarray") {
    for (Field element : attribute["D"].getList())
      setting.integers.push_back(element.getInteger());
  } else if (kind == "0.a_bool") {
    setting.integers.push_back(attribute["D"].getFlag());
  } else if (kind == "0.a_i32" || kind == "0.a_i64" || kind == "0.a_index") {
    setting.integers.push_back(attribute["D"].getInteger());
  } else if (kind == "0.a_f32" || kind == "0.a_f64") {
    // JSON has no NaN or infinity, so Paddle spells them.
    std::optional<Field> spelt = attribute.find("VD");
    double number = 0;
    if (!spelt)
      number = attribute["D"].getReal();
    else if (!llvm::to_float(spelt->getName(), number))
      number = spelt->getReal();
    setting.reals.push_back(number);
  } else if (kind == "1.a_scalar") {
    StringRef type = attribute["D"].at(0).getName();
    Field number = attribute["D"].at(1);
    if (type == "bool")
      setting.integers.push_back(number.getFlag());
    else if (type.contains("int"))
      setting.integers.push_back(number.getInteger());
    else
      setting.reals.push_back(number.getReal());
  } else {
    std::optional<Field> data = attribute.find("D");
    setting.texts.emplace_back(data ? data->findText().value_or(kind) : kind);
  }
}

bool pir::isRemark(StringRef attribute) {
  return llvm::is_contained({"dtype", "out_dtype", "place", "struct_name",
                             "op_callstack", "op_namescope", "op_role",
                             "origin_id", "persistable", "stop_gradient",
                             "trainable"},
                            attribute);
}

static std::string readOpName(Field op) {
  auto [dialect, name] = op["#"].getName().split('.');
  return (llvm::StringSwitch<StringRef>(dialect)
              .Case("0", "builtin")
              .Case("1", "")
              .Case("2", "cf")
              .Case("3", "custom_op")
              .Case("4", "pd_dist")
              .Default(dialect) +
          (dialect == "1" ? "" : ".") + name)
      .str();
}

/// The operand whose variable an op's first result takes over, if any.
static std::optional<size_t> findChangedOperand(StringRef op) {
  if (!op.consume_back("_") ||
      llvm::is_contained({"batch_norm", "sync_batch_norm", "rnn", "share_data"},
                         op))
    return std::nullopt;
  return op == "assign_out" || op == "where" ? 1 : 0;
}

static int64_t getColumn(const Node &node) {
  ArrayRef<int64_t> column = getIntegers(node, "col");
  return column.empty() ? 0 : column.front();
}

std::string ProgramReader::claim(const std::string &wanted) {
  std::string name = wanted;
  while (name.empty() || !names.insert(name).second)
    name = llvm::formatv("{0}_{1}", wanted, names.size() + name.size()).str();
  return name;
}

Port ProgramReader::readPort(Field type, std::string name) {
  Port port = {std::move(name)};
  StringRef kind = type["#"].getName();
  if (kind == "0.t_vec") {
    for (Field element : type["D"].getList())
      readPort(element, port.name);
  } else if (kind == "0.t_dtensor") {
    StringRef element = type["D"].at(0)["#"].getName();
    element.consume_front("0.t_");
    port.element =
        findElementType(&ElementInfo::name, element == "bool" ? "i1" : element);
    if (!port.element)
      program.foreignTypes[port.name] = element;
    const json::Array &sizes = type["D"].at(1).getList();
    if (sizes.size() > kHighestRank)
      refuse("a tensor of Paddle's cannot have {0} dimensions", sizes.size());
    port.shape.emplace();
    for (Field size : sizes) {
      // Paddle multiplies the -1 of an open size like any other number.
      port.shape->push_back(std::max<int64_t>(size.getInteger(), -1));
    }
  } else if (kind != "NULL" && kind != "1.t_dense_tensor_array") {
    program.foreignTypes[port.name] = kind.split(".t_").second;
  }
  return program.types[port.name] = port;
}

Port ProgramReader::define(Field number, Field type, std::string name) {
  if (name.empty())
    name = claim("%" + std::to_string(number.getInteger()));
  numbers[number.getInteger()] = variables.size();
  variables.push_back({name});
  return readPort(type, name);
}

size_t ProgramReader::findVariable(Field number) const {
  auto found = numbers.find(number.getInteger());
  if (found == numbers.end())
    refuse("no earlier op gives value {0}", number.getInteger());
  return found->second;
}

void ProgramReader::assign(size_t variable, const Node &node,
                           const std::string &value) {
  if (variables[variable].isParameter)
    program.obstacles.add(node.op, "it changes a parameter", node.name);
  changes.emplace_back(variable,
                       std::exchange(variables[variable].value, value));
}

void ProgramReader::addChange(Node &node, size_t variable) {
  std::string name = claim("%");
  node.outputs.push_back({name});
  changes.emplace_back(variable,
                       std::exchange(variables[variable].value, name));
}

/// A parameter is compressed. Its flags are: persistable, stop_gradient and
/// trainable.
void ProgramReader::readParameter(Field op) {
  Port port = define(op["O"]["%"], op["O"]["TT"]);
  variables.back().isParameter = true;
  if (std::optional<Field> flags = op.find("OA");
      flags && flags->at(1).getFlag())
    program.stopped.insert(port.name);
  StringRef name = op["A"].at(3).getName();
  // Such as the state of a recurrent layer's dropout. No file holds it.
  if (name.contains("__non_persistable")) {
    variables.back().value.clear();
    return;
  }
  if (!port.element)
    lack("Scull cannot hold the parameter '{0}', whose type is '{1}'",
         toPrintable(name),
         toPrintable(program.foreignTypes.lookup(port.name)));
  auto entry = program.parameters.try_emplace(
      name.str(), Program::Parameter{port, program.parameters.size()});
  program.graph.stored.emplace_back(port.name, entry.first->second.position);
}

void ProgramReader::readResults(Field op, Node &node) {
  for (Field result : op["O"].getList())
    node.outputs.push_back(define(result["%"], result["TT"]));
  // A program that was not saved for training has no flags.
  std::optional<Field> flags = op.find("OA");
  if (!flags)
    return;
  for (Field entry : flags->getList()) {
    if (entry["N"].getName() != "stop_gradient")
      continue;
    Setting stops;
    readAttribute(entry["AT"], stops);
    for (auto [output, isStopped] : llvm::zip(node.outputs, stops.integers))
      if (isStopped && output.element)
        program.stopped.insert(output.name);
  }
}

ProgramReader::Nested ProgramReader::readBlock(Field block) {
  Nested nested = {std::make_shared<Graph>()};
  size_t outerVariables = variables.size(), outerChanges = changes.size();
  for (Field argument : block["args"].getList())
    nested.graph->inputs.push_back(define(argument["#"], argument["TT"]));
  for (Field op : block["ops"].getList())
    readOp(op, *nested.graph);
  for (; changes.size() > outerChanges; changes.pop_back()) {
    auto &[variable, old] = changes.back();
    if (variable < outerVariables)
      nested.changed.try_emplace(variable, variables[variable].value);
    variables[variable].value = old;
  }
  return nested;
}

void ProgramReader::readBranches(Field op, Node &node) {
  std::array<Nested, 2> branches;
  std::map<size_t, std::string> changed;
  for (auto [index, branch] : llvm::enumerate(branches)) {
    Field blocks = op["regions"].at(index)["blocks"];
    branch = blocks.getList().empty() ? Nested{std::make_shared<Graph>()}
                                      : readBlock(blocks.getOnly());
    node.settings[index ? "else" : "then"].graph = branch.graph;
    changed.insert(branch.changed.begin(), branch.changed.end());
  }
  readResults(op, node);
  for (size_t variable : llvm::make_first_range(changed)) {
    for (Nested &branch : branches)
      branch.graph->outputs.push_back(
          {branch.changed.try_emplace(variable, variables[variable].value)
               .first->second});
    addChange(node, variable);
  }
}

void ProgramReader::readLoop(Field op, Node &node) {
  Nested body = readBlock(op["regions"].getOnly()["blocks"].getOnly());
  node.settings["body"].graph = body.graph;
  readResults(op, node);
  for (const auto &[variable, last] : body.changed) {
    // In the body, the name of the first value stands for the current one.
    node.inputs.push_back(variables[variable].value);
    body.graph->inputs.push_back({variables[variable].value});
    body.graph->outputs.push_back({last});
    addChange(node, variable);
  }
}

void ProgramReader::readOp(Field op, Graph &graph) {
  int64_t number = count++;
  place = "op " + std::to_string(number);
  if (op["#"].getName() == "p")
    return readParameter(op);

  Node node = {readOpName(op)};
  std::optional<size_t> changed = findChangedOperand(node.op);
  if (StringRef(node.op).ends_with("_"))
    node.op.pop_back();
  StringRef scope, given;
  for (Field entry : op["A"].getList()) {
    StringRef name = entry["N"].getName();
    if (name == "struct_name")
      scope = entry["AT"]["D"].findText().value_or("");
    else if (name == "name" &&
             llvm::is_contained({"data", "feed", "fetch"}, node.op))
      given = entry["AT"]["D"].getName();
    else if (!isRemark(name))
      readAttribute(entry["AT"], node.settings[name.str()]);
  }
  node.name = llvm::formatv("{0}{1}.{2}", scope, node.op, number);
  // An optional operand that is left out has number 0.
  for (Field operand : op["I"].getList())
    node.inputs.push_back(operand["%"].getInteger()
                              ? variables[findVariable(operand["%"])].value
                              : "");

  bool isOutermost = &graph == &program.graph;
  if (isOutermost && (node.op == "data" || node.op == "feed")) {
    if (given.empty() || !names.insert(given).second)
      refuse("an input needs a name of its own, but has '{0}'",
             toPrintable(given));
    readResults(op, node);
    Field result = op["O"].getOnly();
    Port port = define(result["%"], result["TT"], given.str());
    inputs.emplace(getColumn(node), port);
    if (program.stopped.contains(node.outputs.front().name))
      program.stopped.insert(given);
    if (!port.element)
      lack("Scull cannot hold the input '{0}', whose type is '{1}'",
           toPrintable(given), toPrintable(program.foreignTypes.lookup(given)));
    return;
  }
  if (!isOutermost && node.op == "cf.yield") {
    for (const std::string &value : node.inputs)
      graph.outputs.push_back({value});
    return;
  }
  if (isOutermost && node.op == "fetch") {
    // The types that Paddle states for results are not always right.
    node.outputs = {{claim(given.empty() ? "output" : given.str())}};
    outputs.emplace(getColumn(node), node.outputs.front());
  } else if (node.op == "if") {
    readBranches(op, node);
  } else if (node.op == "while") {
    readLoop(op, node);
  } else {
    // Only so that the ops in them are among those that an error lists.
    if (std::optional<Field> regions = op.find("regions"))
      for (Field region : regions->getList())
        for (Field block : region["blocks"].getList())
          node.settings[claim("region")].graph = readBlock(block).graph;
    readResults(op, node);
  }
  if (changed) {
    size_t variable = findVariable(op["I"].at(*changed)["%"]);
    numbers[op["O"].at(0)["%"].getInteger()] = variable;
    assign(variable, node, node.outputs.front().name);
  }
  graph.nodes.push_back(std::move(node));
}

Program ProgramReader::read(Field root) {
  for (Field op :
       root["regions"].getOnly()["blocks"].getOnly()["ops"].getList())
    readOp(op, program.graph);
  llvm::append_range(program.graph.inputs, llvm::make_second_range(inputs));
  llvm::append_range(program.graph.outputs, llvm::make_second_range(outputs));
  return std::move(program);
}

Program pir::readProgram(StringRef path, const json::Object &document) {
  ProgramReader reader;
  Program program;
  try {
    const json::Value *root = document.get("program");
    if (!root)
      refuse("'program' is missing");
    program = reader.read(*root);
  } catch (const Refusal &refusal) {
    if (refusal.kind != Refusal::Kind::Invalid)
      throw;
    refuse("'{0}' is damaged: cannot read {1}: {2}", toPrintable(path),
           reader.place, refusal.message);
  }
  if (program.graph.outputs.empty())
    refuse("'{0}' has no fetch op, so the program has no results",
           toPrintable(path));
  return program;
}
