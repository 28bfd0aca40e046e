#include "dsl/operator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "base/text.hpp"
#include "dsl/finish.hpp"
#include "dsl/parse.hpp"

namespace warpsmith {
namespace {

// A member's names may be those of its family's indices, which then hide them.
void check_indices(const Operator& op, const std::vector<Word>& indices, const Word& name,
                   std::size_t wanted) {
  if (indices.size() != wanted)
    fail(name.where, fmt::format("'{}' takes {} indices, not {}", name.text, wanted, indices.size()));
  Scope scope = op.lineage.size() <= 1 ? op.scope() : Scope();
  for (const auto& index : indices) scope.declare(index.text, index.where);
}

void check_references(const Operator& op) {
  std::set<std::size_t> defined;
  for (const auto& reference : op.references) {
    const std::size_t index = op.tensor_index(reference.tensor);
    const Tensor& tensor = op.tensors[index];
    const Location& where = reference.tensor.where;
    if (tensor.role == Role::in)
      fail(where, fmt::format("'{}' is an input, so it has no reference", tensor.name));
    if (!defined.insert(index).second) fail(where, fmt::format("'{}' already has a reference", tensor.name));
    check_indices(op, reference.indices, reference.tensor, tensor.extents.size());
  }
  for (const auto& line : op.computed) {
    const Tensor& tensor = op.tensors[op.tensor_index(line.tensor)];
    if (!tensor.read()) fail(line.tensor.where, fmt::format("'{}' is not an input", tensor.name));
    check_indices(op, line.indices, line.tensor, tensor.extents.size());
  }
  for (std::size_t i = 0; i < op.tensors.size(); ++i) {
    const Tensor& tensor = op.tensors[i];
    if (tensor.role != Role::in && !defined.contains(i) && !tensor.expected &&
        !(op.oracle && tensor.written()))
      fail(tensor.where, fmt::format("'{}' has no reference", tensor.name));
  }
}

void check_cublaslt(const Operator& op) {
  if (op.cublaslt.empty()) return;
  const Location& where = op.cublaslt.front().where;
  if (op.cublaslt.size() != 3) fail(where, "cublaslt takes three tensors: x, w and y");
  const Tensor& x = op.tensors[op.tensor_index(op.cublaslt[0])];
  const Tensor& w = op.tensors[op.tensor_index(op.cublaslt[1])];
  const Tensor& y = op.tensors[op.tensor_index(op.cublaslt[2])];
  const auto same = [](const Expr& a, const Expr& b) { return a.text() == b.text(); };
  const bool fits = x.extents.size() == 2 && w.extents.size() == 2 && y.extents.size() == 2 &&
                    x.role == Role::in && w.role == Role::in && y.role == Role::out && x.type == w.type &&
                    !info(x.type).integer && same(x.extents[1], w.extents[1]) &&
                    same(y.extents[0], x.extents[0]) && same(y.extents[1], w.extents[0]);
  if (!fits)
    fail(where, "cublaslt needs inputs x[M, K] and w[N, K] of one floating type, and an output y[M, N]");
}

}  // namespace

bool Operator::computes_the_same_as(const Operator& other) const {
  const auto words = [](const std::vector<Word>& list) {
    std::string text;
    for (const auto& word : list) text += " " + word.text;
    return text;
  };
  const auto function = [&](const Operator& op) {
    std::string text = op.oracle || op.references.empty() ? op.source().text : op.name;
    for (const auto& dim : op.dims) text += fmt::format(" {} {}", dim.name, dim.varies);
    for (const auto& tensor : op.tensors) {
      text += fmt::format(" {} {} {}", name_of(tensor.role), info(tensor.type).name, tensor.name);
      for (const auto& extent : tensor.extents) text += " " + extent.text();
    }
    for (const auto& helper : op.helpers) text += helper.text();
    for (const auto* lines : {&op.references, &op.computed}) {
      for (const auto& line : *lines) text += " " + line.tensor.text + words(line.indices) + line.body.text();
    }
    for (const auto& hook : op.hooks) text += " " + hook.function() + words(hook.indices) + hook.body.text();
    for (const auto& [name, value] : op.lets) text += " " + name.text + value.text();
    for (const auto& each : op.parameters) text += fmt::format(" {} {}", each.name.text, each.value);
    for (const auto& view : op.views) {
      text += " " + view.name + words(view.pieces) + words(view.indices);
      for (const auto& index : view.at) text += " " + index.text();
    }
    return text;
  };
  return function(*this) == function(other) || predecessor == other.hash() || other.predecessor == hash();
}

const View* Operator::view(const std::string& array) const {
  const auto found = std::ranges::find(views, array, &View::name);
  return found == views.end() ? nullptr : &*found;
}

Type Operator::type_named(const Word& type) const {
  std::vector<std::string> known = names_of(type_table());
  for (const auto& parameter : types) {
    if (parameter.name.text == type.text) return parameter.value;
    known.push_back(parameter.name.text);
  }
  if (const auto index = find_name(names_of(type_table()), type.text)) return static_cast<Type>(*index);
  fail(type.where, fmt::format("unknown type '{}'{}", type.text, suggestion(type.text, known)));
}

int Operator::sampled_axis(const Tensor& tensor) const {
  if (references.empty()) return -1;
  // Later lines may read all of an earlier output.
  const Tensor& last = tensors[tensor_index(references.back().tensor)];
  if (tensor.role != Role::temp && tensor.name != last.name) return -1;
  const auto axis_of = [](const Tensor& of, const Dim& dim) {
    const auto found = std::ranges::find(of.extents, dim.name, &Expr::name);
    return found == of.extents.end() ? -1 : static_cast<int>(found - of.extents.begin());
  };
  const auto dim = std::ranges::max_element(dims, {}, [&](const Dim& each) {
    return std::tuple(axis_of(last, each) >= 0, each.varies, each.value);
  });
  return dim == dims.end() || axis_of(last, *dim) < 0 ? -1 : axis_of(tensor, *dim);
}

std::string Operator::hash() const { return fingerprint({source().text}); }

std::string Operator::reference_name() const {
  std::vector<std::string> names;
  if (!references.empty()) names.emplace_back("the double-precision reference");
  if (oracle) names.push_back(oracle_name);
  for (const auto& tensor : tensors) {
    if (tensor.expected) names.push_back("the file " + fs::path(tensor.expected->path).filename().string());
  }
  return join(names, " and ");
}

std::int64_t DataFile::elements() const {
  std::error_code ignored;
  return (static_cast<std::int64_t>(fs::file_size(path, ignored)) - offset) / info(type).bytes;
}

std::string DataFile::read() const {
  const std::string bytes = read_bytes(path).value_or("");
  if (fingerprint({bytes}) != hash || offset < 0 || offset > std::ssize(bytes))
    fail({}, fmt::format("{} is gone, or has changed since it was named", path));
  return bytes.substr(static_cast<std::size_t>(offset));
}

Shape Operator::default_shape() const {
  Shape shape;
  for (const auto& dim : dims) shape[dim.name] = dim.value;
  return shape;
}

Unit Operator::unit() const {
  if (declared_unit) return *declared_unit;
  const auto reads = [&](Type type) {
    return std::ranges::any_of(tensors,
                               [&](const Tensor& tensor) { return tensor.read() && tensor.type == type; });
  };
  constexpr double tf32_error = 1e-3;
  if (reads(Type::e4m3) || reads(Type::e5m2)) return Unit::fp8;
  if (reads(Type::bf16)) return Unit::bf16;
  if (reads(Type::f16)) return Unit::f16;
  if (reads(Type::f64)) return Unit::f64;
  return tolerance >= tf32_error ? Unit::tf32 : Unit::f32;
}

std::size_t Operator::tensor_index(const Word& tensor) const {
  const auto found = std::ranges::find(tensors, tensor.text, &Tensor::name);
  if (found == tensors.end()) {
    fail(tensor.where,
         fmt::format("unknown tensor '{}'{}", tensor.text, suggestion(tensor.text, names_of(tensors))));
  }
  return static_cast<std::size_t>(found - tensors.begin());
}

bool Operator::admits(const Shape& shape) const {
  try {
    check_shape(shape, {});
    return true;
  } catch (const InputError&) {
    return false;
  }
}

void Operator::check_shape(const Shape& shape, const Location& written_at) const {
  const auto place = [&](const Location& fallback) { return written_at.file ? written_at : fallback; };
  for (const auto& dim : dims) {
    const std::int64_t value = shape.at(dim.name);
    if (value < 1 || value > std::numeric_limits<std::int32_t>::max()) {
      fail(place(dim.where), fmt::format("{} is {}; a dim must be from 1 to 2^31 - 1", dim.name, value));
    }
  }
  for (const auto& requirement : requirements) {
    if (requirement.at(shape).value_or(0) == 0) {
      const Location& rule = requirement.where();
      const auto same_place = [&](const View& each) {
        return each.where.file == rule.file && each.where.offset == rule.offset;
      };
      if (std::ranges::any_of(views, same_place))
        fail(place(rule),
             fmt::format("the view '{}' reaches outside its tensor at {}", rule.text(), describe(shape)));
      fail(place(rule.file == where.file ? rule : where),
           fmt::format("operator {} requires {}, which fails at {}", name, rule.text(), describe(shape)));
    }
  }
  for (Tensor tensor : tensors) {
    tensor.where = place(tensor.where);
    static_cast<void>(tensor.extents_at(shape));
  }
  if (flops.at(shape).value_or(-1) < 0) {
    fail(place(flops.where()),
         fmt::format("flops is negative, undefined or beyond 2^63 at {}", describe(shape)));
  }
}

Scope Operator::scope() const {
  Scope scope;
  for (const auto& dim : dims) scope.declare(dim.name, dim.where);
  for (const auto& tensor : tensors) scope.declare(tensor.name, tensor.where);
  for (const auto& each : views) scope.declare(each.name, each.where);
  for (const auto& each : types) scope.declare(each.name.text, each.name.where);
  for (const auto& each : parameters) scope.declare(each.name.text, each.name.where);
  for (const auto& each : lets) scope.declare(each.name.text, each.name.where);
  return scope;
}

Signature Operator::signature() const {
  Signature made{name, names_of(dims), requirements};
  for (const auto& tensor : tensors) {
    if (tensor.role != Role::temp) made.tensors.push_back({tensor, tensor.written()});
  }
  return made;
}

void check_operator(const Operator& op) {
  static_cast<void>(op.scope());
  const auto dims = names_of(op.dims);
  check_names(op.flops, dims);
  for (const auto& requirement : op.requirements) check_names(requirement, dims);
  for (const auto& tensor : op.tensors) {
    for (const auto& extent : tensor.extents) check_names(extent, dims);
    check_distribution(tensor.distribution, tensor, dims);
  }
  for (const auto& distribution : op.distributions) {
    for (const auto& [name, law] : distribution.inputs) {
      if (!op.tensors[op.tensor_index(name)].read())
        fail(name.where, fmt::format("'{}' is not an input", name.text));
      check_distribution(law, op.tensors[op.tensor_index(name)], dims);
    }
  }
  if (std::ranges::none_of(op.tensors, &Tensor::written))
    fail(op.where, "an operator needs an 'out' or 'inout' tensor");
  for (const auto& tensor : op.tensors) {
    if (tensor.compared != Compared::elements && !op.references.empty())
      fail(tensor.where, "'compare' is for a plain kernel: a reference line says what each element is");
  }
  if (op.tolerance < 0) fail(op.where, "an operator needs a 'tolerance'");
  if (op.oracle && !op.references.empty())
    fail(op.where, "an operator has reference lines or an oracle, not both");
  check_references(op);
  check_cublaslt(op);
  op.check_shape(op.default_shape(), {});
}

Operator read_operator(const Source& source, const FamilyFinder& find, const Choices& choices) {
  Operator op = parse_operator(source, find);
  record_choices(op, choices);
  finish_operator(op);
  check_operator(op);
  return op;
}

}  // namespace warpsmith
