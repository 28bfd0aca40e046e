// A template (.kern): one way to compute an operator, with genes for the search to set.
#pragma once

#include <optional>
#include <set>

#include "dsl/gene.hpp"
#include "dsl/operator.hpp"
#include "dsl/plain.hpp"

namespace warpsmith {

/// The prelude's `ws::Shared` takes these numbers. The first four are the values of a layout gene.
enum class Layout : std::uint8_t { plain, padded, xor_swizzled, skewed, hardware };
const std::vector<std::string>& layout_names();

struct SharedArray : Array {
  /// So many neighbours in a row stay adjacent and aligned in every layout.
  Expr run = 1;
  /// Empty where the layout is a gene.
  std::optional<Layout> layout;
  /// Bytes, for the hardware layout.
  Expr swizzle;

  [[nodiscard]] std::string gene_name() const { return name + "_layout"; }
};

struct ScratchDeclaration : Scratch {
  /// A variant for which this is 0 gets no memory.
  Expr when = 1;
};

/// A TMA descriptor for boxes of a tensor or of scratch.
struct TmaDeclaration {
  Word name;
  Word tensor;
  std::vector<Expr> box;
  Expr swizzle;
  /// The bytes that L2 fetches at once for it.
  Expr promotion = usual_promotion;
};

struct LaunchDeclaration {
  Word name;
  std::vector<SharedArray> shared;
  std::vector<Expr> grid;
  std::vector<Expr> block;
  std::vector<Expr> cluster;
  /// Blocks that must fit on one SM, which caps the registers. 0 leaves it to the compiler.
  Expr resident;
  Expr when = 1;
  /// Whether it may start before the launch ahead of it has ended, on GPUs that can do that.
  Expr overlap;
  Code body;
};

struct Include {
  Word name;
  Source source;
};

struct Template {
  std::string name;
  Location where;
  /// Those that it can compute. With several, `IS_name` is 1 for the one that it is bound to, and 0 for the
  /// others.
  std::vector<Word> operators;
  /// It serves their members too, whose own names it does not see.
  bool for_family = false;
  /// Once it is bound: the operator's tensors, views, types and parameters that its code sees.
  std::set<std::string> sees;
  /// The lets that are macros in code, because they decide which names exist.
  std::vector<std::string> macros;
  std::vector<Include> includes;
  std::vector<Gene> genes;
  std::vector<Let> lets;
  std::vector<Expr> requirements;
  /// The author's guess at a variant's time, in any unit. It only orders the search.
  std::optional<Expr> estimate;
  std::vector<ScratchDeclaration> scratch;
  std::vector<TmaDeclaration> maps;
  std::vector<Code> helpers;
  std::vector<LaunchDeclaration> launches;
  /// In place of the one launch's body.
  std::optional<PlainCall> plain;
  /// It is the library's own, and is known to serve every size.
  bool shipped = false;
  /// Set if a language model wrote it. Such a template never reaches the host's compiler.
  std::optional<Word> origin;
  /// The names that symbolic genes take as values.
  std::map<std::string, std::int64_t> symbols;

  [[nodiscard]] const SourceFile& source() const { return *where.file; }
  /// Covers the includes too.
  [[nodiscard]] std::string hash() const;
  /// Adds the lets, in terms of what `bindings` already holds, and the symbols.
  [[nodiscard]] Bindings with_lets(Bindings bindings) const;
  /// The same for one variant, whose genes it adds first.
  [[nodiscard]] Bindings with_variant(Bindings bindings, const Genes& variant) const;
};

/// The position in the operator's lineage of the one that a template with this heading is written for.
std::optional<std::size_t> served_generation(const std::vector<Word>& operators, bool for_family,
                                             const Operator& op);

/// Checks a parsed template against its operator, numbers its symbols and adds its layout genes.
void bind_template(Template& kernel, const Operator& op);

}  // namespace warpsmith
