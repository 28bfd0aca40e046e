// An operator (.op): the frozen contract of tensors, reference and tolerance that every template is judged
// by.
#pragma once

#include <array>
#include <optional>

#include "base/names.hpp"
#include "dsl/family.hpp"
#include "dsl/scope.hpp"
#include "dsl/view.hpp"
#include "runtime/plan.hpp"

namespace warpsmith {

struct Dim {
  std::string name;
  std::int64_t value = 0;
  bool varies = false;
  Location where;
};

/// normal(mean, deviation) or uniform(low, high). A uniform range is a domain that the judge never leaves.
struct Distribution {
  bool uniform = false;
  double first = 0;
  double second = 1;
  /// The same two, where they are written in terms of the dims.
  std::array<std::optional<Expr>, 2> formulas;
  /// Each row is -infinity outside one random stretch, as after an attention mask or padding.
  bool masked = false;
  /// Added to the elements that come first along this dim, as an attention sink's key is.
  double offset = 0;
  Word offset_along;

  /// With the formulas worked out.
  [[nodiscard]] Distribution at(const Shape& shape) const;
};

/// Of a tensor whose values come from a file: a range, so that the judge leaves it alone.
inline Distribution from_a_file() { return {true, 0, 1}; }

class Reader;
Distribution read_distribution(Reader& in);
Distribution usual_distribution(Type type);

/// Elements in a file, from a byte offset on. The hash is of the whole file.
struct DataFile {
  std::string path;
  Type type = Type::f32;
  std::int64_t offset = 0;
  std::string hash;

  [[nodiscard]] std::int64_t elements() const;
  /// The bytes of the elements. Fails if the file is gone or has changed.
  [[nodiscard]] std::string read() const;
};

enum class Role : std::uint8_t { in, out, inout, temp };
constexpr auto enum_names(Role /*tag*/) { return std::array{"in", "out", "inout", "temp"}; }

/// How an output is held against the reference's. Where variants order or split it differently, only its sum
/// or its sorted values can agree.
enum class Compared : std::uint8_t { elements, sum, sorted, none };
constexpr auto enum_names(Compared /*tag*/) { return std::array{"elements", "sum", "sorted", "none"}; }

struct Tensor : Array {
  Role role = Role::in;
  Distribution distribution;
  /// In place of the distribution, and of a reference line.
  std::optional<DataFile> values;
  std::optional<DataFile> expected;
  /// In place of the operator's.
  std::optional<double> tolerance;
  /// It is optional, and no member has declared it. A finished operator has no such tensor.
  bool absent = false;
  Compared compared = Compared::elements;
  /// Callers promise that no launch which may still be running writes it.
  bool settled = false;
  /// How many of its elements a call must read and write, where that is not all of them.
  std::optional<Expr> reads;
  std::optional<Expr> writes;

  [[nodiscard]] bool read() const { return role == Role::in || role == Role::inout; }
  [[nodiscard]] bool written() const { return role == Role::out || role == Role::inout; }
  [[nodiscard]] bool judged() const { return written() && compared != Compared::none; }
};

/// A declaration about a tensor or a view. It still holds after a member has declared that again.
struct TensorNote {
  enum class Kind : std::uint8_t { settled, reads, writes };
  Kind kind = Kind::settled;
  Word tensor;
  Expr elements;
};

/// Inputs that an operator asks to be checked on, besides the judge's own.
struct NamedDistribution {
  Word name;
  std::vector<std::pair<Word, Distribution>> inputs;
};

struct Reference {
  Word tensor;
  std::vector<Word> indices;
  Code body;
};

/// The arithmetic whose peak rate gives an operator's floor. All but the first two are tensor-core rates.
enum class Unit : std::uint8_t { f64, f32, tf32, bf16, f16, fp8 };
constexpr auto enum_names(Unit /*tag*/) { return std::array{"f64", "f32", "tf32", "bf16", "f16", "fp8"}; }

struct Template;

struct Operator {
  std::string name;
  Location where;
  std::vector<Dim> dims;
  std::vector<Expr> requirements;
  std::vector<Tensor> tensors;
  /// In a finished operator, the tensors hold what these say.
  std::vector<TensorNote> notes;
  std::vector<Code> helpers;
  std::vector<Reference> references;
  Expr flops;
  std::optional<Unit> declared_unit;
  /// 0 is `exact`. Negative until it is declared.
  double tolerance = -1;
  /// Absolute differences below this pass too.
  double absolute_tolerance = 0;
  /// For the relative L2 error of a whole output, on the usual inputs.
  std::optional<double> whole_tolerance;
  /// A template whose default variant gives the outputs that have no reference, and what to call it.
  std::shared_ptr<const Template> oracle;
  std::string oracle_name;
  /// How far the judge's further distributions shift and scale the inputs.
  double stress = 128;
  std::vector<NamedDistribution> distributions;
  /// x, w and y of `y = x·wᵀ`, if cuBLASLt computes this operator.
  std::vector<Word> cublaslt;
  /// Python expressions over the inputs and dims.
  std::vector<std::string> torch;
  /// The positions there of those that trade accuracy for speed.
  std::vector<std::size_t> approximate_torch;
  /// Inputs whose values come from code, in order.
  std::vector<Reference> computed;
  std::vector<View> views;
  std::vector<TypeParameter> types;
  std::vector<Parameter> parameters;
  /// In a finished operator, these are in terms of the dims alone.
  std::vector<Let> lets;
  std::vector<Hook> hooks;
  /// What a family's templates can ask about it, such as `HAS_mask` and `y_BYTES`.
  Bindings traits;
  /// Its family's family and so on, the oldest first, and then itself.
  std::vector<Word> lineage;
  /// For each name, the position in `lineage` of the first to declare it.
  std::map<std::string, std::size_t> generations;
  /// The hash of an earlier version that computes the same, though it is written differently.
  std::string predecessor;
  /// Set where its own file is not enough to read it again: its families' text, its own, and a job's choices.
  Source whole;

  [[nodiscard]] const SourceFile& source() const { return whole ? *whole : *where.file; }
  /// Null if it has none of this name.
  [[nodiscard]] const View* view(const std::string& array) const;
  /// A built-in type or a type parameter.
  [[nodiscard]] Type type_named(const Word& type) const;
  [[nodiscard]] std::string hash() const;
  /// What outputs are compared with, as in "against the double-precision reference".
  [[nodiscard]] std::string reference_name() const;
  /// Whether it has the same tensors and reference, and so differs at most in how it is judged.
  [[nodiscard]] bool computes_the_same_as(const Operator& other) const;
  [[nodiscard]] Shape default_shape() const;
  /// The declared unit, else the fastest that the input types and the tolerance admit.
  [[nodiscard]] Unit unit() const;
  /// The axis along which a reference that is too large computes only a sample of the tensor, or -1.
  [[nodiscard]] int sampled_axis(const Tensor& tensor) const;
  [[nodiscard]] std::size_t tensor_index(const Word& tensor) const;
  /// Whether the shape meets the requirements and gives every tensor a usable size.
  [[nodiscard]] bool admits(const Shape& shape) const;
  /// Like `admits`, but fails with the cause; `written_at` is where the shape was written.
  void check_shape(const Shape& shape, const Location& written_at) const;
  [[nodiscard]] Signature signature() const;
  /// A scope that holds the dims and tensors.
  [[nodiscard]] Scope scope() const;
};

/// Fails unless it suits the tensor, and names only these dims.
void check_distribution(const Distribution& law, const Array& tensor, const std::vector<std::string>& dims);
/// Fails unless its declarations make sense together.
void check_operator(const Operator& op);
/// The file of the family that a member names.
using FamilyFinder = std::function<Source(const Word& family)>;
/// Parses, finishes and checks an operator.
Operator read_operator(const Source& source, const FamilyFinder& find = {}, const Choices& choices = {});

}  // namespace warpsmith
