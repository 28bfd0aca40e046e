// The grammar of .op files.
#include <fmt/format.h>
#include <algorithm>
#include <set>
#include "base/text.hpp"
#include "dsl/finish.hpp"
#include "dsl/parse.hpp"
#include "dsl/reader.hpp"

namespace warpsmith {
namespace {

// Reads one operator's block, on top of what its family has declared.
class OperatorParser {
 public:
  OperatorParser(Reader& in, Operator family, const Word& name) : in_(in), op_(std::move(family)) {
    op_.name = name.text;
    op_.where = name.where;
    op_.lineage.push_back(name);
    // A member computes something else than its family does.
    op_.cublaslt.clear();
    op_.torch.clear();
    op_.approximate_torch.clear();
    op_.predecessor.clear();
  }

  Operator parse() && {
    auto keywords = declarations();
    for (const auto& hook : op_.hooks)
      keywords.emplace(hook.name.text, [this, hook](const Location&) { fill(hook); });
    in_.block(keywords, {"flops", "stress"});
    in_.accept(';');
    for (const auto& name : reshaped_) {
      if (!own_references_)
        fail(name.where,
             fmt::format(
                 "'{}' has another number of extents in the family, so this needs a reference of its own",
                 name.text));
    }
    return std::move(op_);
  }

 private:
  Reader::Declarations declarations() {
    const auto statement = [this](auto body) {
      return [this, body](const Location&) {
        body();
        in_.expect(';');
      };
    };
    return {
        {"dims", statement([this] { in_.list([this] { dim(); }); })},
        {"in", statement([this] { tensors(Role::in); })},
        {"out", statement([this] { tensors(Role::out); })},
        {"inout", statement([this] { tensors(Role::inout); })},
        {"temp", statement([this] { tensors(Role::temp); })},
        {"require", statement([this] { op_.requirements.push_back(in_.expression()); })},
        {"flops", statement([this] { flops(); })},
        {"settled", statement([this] { notes(TensorNote::Kind::settled); })},
        {"reads", statement([this] { notes(TensorNote::Kind::reads); })},
        {"writes", statement([this] { notes(TensorNote::Kind::writes); })},
        {"tolerance", [this](const Location& where) { tolerance(where); }},
        {"compare", statement([this] { comparison(); })},
        {"optional",
         statement([this] { tensors(static_cast<Role>(in_.one_of({"in", "out"}, "role")), true); })},
        {"view", statement([this] { view(); })},
        {"type", statement([this] { type_parameter(); })},
        {"param", statement([this] { parameters(); })},
        {"let", statement([this] { in_.list([this] { let(); }); })},
        {"succeeds", statement([this] { op_.predecessor = in_.quoted().text; })},
        {"hook", [this](const Location&) { hook(); }},
        {"compute", [this](const Location&) { add_line(op_.computed, in_.name()); }},
        {"stress", statement([this] { op_.stress = at_least(1, "stress is a factor of 1 or more"); })},
        {"distribution", statement([this] { named_distribution(); })},
        {"baseline", statement([this] { baseline(); })},
        {"oracle", statement([this] {
           op_.oracle_name = in_.quoted().text;
           const Code text = in_.raw();
           op_.oracle =
               std::make_shared<const Template>(parse_template(make_source(text.file->path, text.text())));
         })},
        {"device", [this](const Location&) { op_.helpers.push_back(in_.code()); }},
        {"reference", [this](const Location&) { reference(); }},
    };
  }

  double at_least(double least, const char* complaint) {
    const Location where = in_.here();
    const double value = in_.real();
    if (value < least) fail(where, complaint);
    return value;
  }

  // Whether this replaces what the family declared. A name that is declared twice here is added again, for
  // the check of the scope to find.
  bool replaces(const std::string& name, const char* kind) {
    op_.generations.emplace(name, op_.lineage.size() - 1);
    return declared_.insert(fmt::format("{} {}", kind, name)).second;
  }

  template <class Item, class Name>
  void declare(std::vector<Item>& items, Item item, const char* kind, Name name_of_item) {
    const std::string name = std::invoke(name_of_item, item);
    const auto earlier = std::ranges::find(items, name, name_of_item);
    if (replaces(name, kind) && earlier != items.end()) {
      *earlier = std::move(item);
    } else {
      items.push_back(std::move(item));
    }
  }

  template <class Item>
  void declare(std::vector<Item>& items, Item item, const char* kind) {
    declare(items, std::move(item), kind, [](const Item& each) { return each.name.text; });
  }

  void dim() {
    const Word name = in_.name();
    in_.expect('=');
    const std::int64_t value = in_.constant();
    declare(op_.dims, {name.text, value, in_.accept_keyword("varies"), name.where}, "dim", &Dim::name);
  }

  void let() {
    Word name = in_.name();
    in_.expect('=');
    declare(op_.lets, {std::move(name), in_.expression()}, "let");
  }

  void type_parameter() {
    TypeParameter parameter{in_.name()};
    if (in_.accept('=')) {
      parameter.options = {in_.type()};
    } else {
      in_.expect_keyword("in");
      in_.expect('{');
      in_.list([&] { parameter.options.push_back(in_.type()); });
      in_.expect('}');
    }
    parameter.value = parameter.options.front();
    if (std::ranges::any_of(parameter.options,
                            [&](Type type) { return info(type).integer != info(parameter.value).integer; }))
      fail(parameter.name.where, "these types must all be integers, or all floating");
    declare(op_.types, std::move(parameter), "type");
  }

  void parameters() {
    const Type type = in_.type();
    in_.list([&] {
      const Word name = in_.name();
      in_.expect('=');
      declare(op_.parameters, {name, type}, "param");
      const std::string predecessor = op_.predecessor;
      choose_parameter(op_, name, in_.number());
      op_.predecessor = predecessor;
    });
  }

  void tolerance(const Location& where) {
    const auto amount = [&] { return at_least(0, "a tolerance cannot be negative"); };
    const double tolerance = in_.accept_keyword("exact") ? 0 : amount();
    if (in_.accept_keyword("for")) {
      in_.list([&] {
        const Word name = in_.name();
        Tensor& tensor = op_.tensors[op_.tensor_index(name)];
        if (!tensor.written()) fail(name.where, fmt::format("'{}' is not an output", name.text));
        tensor.tolerance = tolerance;
      });
    } else {
      if (!declared_.insert("tolerance").second) fail(where, "'tolerance' is declared twice");
      op_.tolerance = tolerance;
      op_.absolute_tolerance = in_.accept_keyword("plus") ? amount() : 0;
      op_.whole_tolerance = in_.accept_keyword("whole") ? std::optional(amount()) : std::nullopt;
    }
    in_.expect(';');
  }

  void notes(TensorNote::Kind kind) {
    Expr elements;
    if (kind != TensorNote::Kind::settled) {
      elements = in_.expression();
      in_.expect_keyword("of");
    }
    in_.list([&] { op_.notes.push_back({kind, in_.name(), elements}); });
  }

  void comparison() {
    const Word name = in_.name();
    Tensor& tensor = op_.tensors[op_.tensor_index(name)];
    if (!tensor.written()) fail(name.where, fmt::format("'{}' is not an output", name.text));
    tensor.compared = static_cast<Compared>(in_.one_of(all_names<Compared>(), "comparison"));
  }

  void tensors(Role role, bool optional = false) {
    const Word type = role == Role::temp ? Word{"f64", {}} : in_.name();
    const Type resolved = op_.type_named(type);
    in_.list([&] {
      Tensor tensor{in_.array(resolved), role, usual_distribution(resolved)};
      tensor.type_parameter = type;
      tensor.absent = optional;
      if (tensor.read() && in_.accept('~')) tensor.distribution = read_distribution(in_);
      if (tensor.read() && in_.accept_keyword("from")) {
        tensor.values = data_file();
        tensor.distribution = from_a_file();
      }
      add_tensor(std::move(tensor));
    });
  }

  // A member's further inputs go before the family's outputs.
  void add_tensor(Tensor tensor) {
    const auto earlier = std::ranges::find(op_.tensors, tensor.name, &Tensor::name);
    if (tensor.absent || (earlier != op_.tensors.end() && op_.traits.contains("HAS_" + tensor.name)))
      op_.traits["HAS_" + tensor.name] = tensor.absent ? 0 : 1;
    if (replaces(tensor.name, "tensor") && earlier != op_.tensors.end()) {
      if (earlier->role != tensor.role)
        fail(tensor.where,
             fmt::format("'{}' is declared '{}' in the family", tensor.name, name_of(earlier->role)));
      if (earlier->extents.size() != tensor.extents.size()) reshaped_.push_back({tensor.name, tensor.where});
      std::erase_if(op_.views, [&](const View& view) { return view.name == tensor.name; });
      *earlier = std::move(tensor);
      return;
    }
    const bool early = op_.lineage.size() > 1 && tensor.read() && earlier == op_.tensors.end();
    op_.tensors.insert(early ? std::ranges::find(op_.tensors, Role::out, &Tensor::role) : op_.tensors.end(),
                       std::move(tensor));
  }

  std::vector<Word> indices() {
    std::vector<Word> names;
    in_.expect('[');
    in_.list([&] { names.push_back(in_.name()); });
    in_.expect(']');
    return names;
  }

  void view() {
    const Word name = in_.name();
    View view{{.name = name.text, .where = name.where}};
    if (in_.accept('=')) {
      in_.list([&] { view.pieces.push_back(in_.name()); });
    } else {
      view.indices = indices();
      in_.expect('=');
      Array base = in_.array(Type::f64);
      view.pieces = {{base.name, base.where}};
      view.at = std::move(base.extents);
    }
    if (op_.traits.contains("HAS_" + name.text)) op_.traits["HAS_" + name.text] = 1;
    declare(op_.views, std::move(view), "view", &View::name);
  }

  // Declaring a hook again takes the place of all its forms.
  void hook() {
    const auto result = static_cast<HookResult>(in_.one_of(all_names<HookResult>(), "result"));
    Hook hook{in_.name(), result};
    if (declarations().contains(lowercase(hook.name.text)) ||
        !declared_.insert("hook " + hook.name.text).second)
      fail(hook.name.where, fmt::format("the name '{}' is taken", hook.name.text));
    if (in_.at_name()) hook.tensor = in_.name();
    hook.indices = indices();
    if (in_.accept_keyword("given")) in_.list([&] { hook.given.push_back(in_.name()); });
    hook.body = in_.code();
    std::erase_if(op_.hooks, [&](const Hook& each) { return each.name.text == hook.name.text; });
    op_.traits["HAS_" + hook.name.text] = 0;
    op_.hooks.push_back(std::move(hook));
  }

  void fill(Hook hook) {
    const Location where = in_.here();
    if (!hook.tensor.text.empty()) hook.tensor = in_.name();
    const std::size_t wanted = hook.indices.size();
    hook.indices = indices();
    if (hook.indices.size() != wanted)
      fail(where, fmt::format("'{}' takes {} indices, not {}", hook.name.text, wanted, hook.indices.size()));
    if (!declared_.insert("hook " + hook.function()).second)
      fail(where, fmt::format("'{}' is declared twice", hook.name.text));
    hook.body = in_.code();
    op_.traits["HAS_" + hook.name.text] = 1;
    const auto earlier = std::ranges::find(op_.hooks, hook.function(), &Hook::function);
    (earlier != op_.hooks.end() ? *earlier : op_.hooks.emplace_back()) = std::move(hook);
  }

  void add_line(std::vector<Reference>& lines, const Word& tensor) {
    Reference line{tensor, indices(), in_.code()};
    declare(lines, std::move(line), &lines == &op_.computed ? "compute" : "reference",
            [](const Reference& each) { return each.tensor.text; });
  }

  DataFile data_file() { return {in_.quoted().text, in_.type(), in_.constant(), in_.quoted().text}; }

  void named_distribution() {
    NamedDistribution named{.name = in_.name()};
    in_.expect(':');
    in_.list([&] {
      Word tensor = in_.name();
      in_.expect('~');
      named.inputs.emplace_back(std::move(tensor), read_distribution(in_));
    });
    if (op_.lineage.size() > 1)
      std::erase_if(op_.distributions,
                    [&](const NamedDistribution& each) { return each.name.text == named.name.text; });
    op_.distributions.push_back(std::move(named));
  }

  void flops() {
    op_.flops = in_.expression();
    if (in_.accept_keyword("on"))
      op_.declared_unit = static_cast<Unit>(in_.one_of(all_names<Unit>(), "unit"));
  }

  void baseline() {
    if (in_.one_of({"cublaslt", "torch"}, "baseline") == 1) {
      if (in_.accept_keyword("approximate")) op_.approximate_torch.push_back(op_.torch.size());
      std::string& expression = op_.torch.emplace_back(in_.quoted().text);
      while (in_.here().text() == "\"") expression += in_.quoted().text;
      return;
    }
    in_.expect('(');
    in_.list([&] { op_.cublaslt.push_back(in_.name()); });
    in_.expect(')');
  }

  void reference() {
    const Word tensor = in_.name();
    own_references_ = true;
    if (in_.accept_keyword("from")) {
      op_.tensors[op_.tensor_index(tensor)].expected = data_file();
    } else {
      add_line(op_.references, tensor);
    }
  }

  Reader& in_;
  Operator op_;
  /// In this block, each after its kind.
  std::set<std::string> declared_;
  std::vector<Word> reshaped_;
  bool own_references_ = false;
};

void read_choice(Reader& in, Operator& op) {
  const Word name = in.name();
  in.expect('=');
  if (in.at_name()) {
    choose_type(op, name, in.name());
  } else {
    choose_parameter(op, name, in.number());
  }
}

}  // namespace

Operator parse_operator(const Source& source, const FamilyFinder& find, std::size_t depth) {
  Reader in({source, 0, source->text.size()});
  std::vector<Operator> earlier;
  std::string inherited;
  const auto family_named = [&](const Word& name) {
    const auto found = std::ranges::find(earlier.rbegin(), earlier.rend(), name.text, &Operator::name);
    if (depth + earlier.size() + (found == earlier.rend() ? 2 : 1) > max_lineage)
      fail(name.where, fmt::format("families are nested too deeply, or in a circle: the limit is {} levels",
                                   max_lineage));
    if (found != earlier.rend()) return *found;
    if (!find) fail(name.where, fmt::format("unknown family '{}'", name.text));
    Operator family = parse_operator(find(name), find, depth + 1);
    if (family.name != name.text)
      fail(name.where,
           fmt::format("{} declares '{}', not '{}'", family.source().path, family.name, name.text));
    inherited += family.source().text + "\n";
    return family;
  };
  do {
    const Location start = in.here();
    if (!earlier.empty() && in.accept_keyword("with")) {
      in.list([&] { read_choice(in, earlier.back()); });
      in.expect(';');
      continue;
    }
    if (!earlier.empty() && lowercase(start.text()) != "op") in.expect_end();
    in.expect_keyword("op");
    const Word name = in.name();
    const bool member = in.accept(':');
    if (!earlier.empty() && !member) fail(start, "expected nothing more, or a member of the operator above");
    Operator family = member ? family_named(in.name()) : Operator{};
    earlier.push_back(OperatorParser(in, std::move(family), name).parse());
  } while (!in.at_end());

  Operator op = std::move(earlier.back());
  op.whole = inherited.empty() ? nullptr : make_source(source->path, inherited + source->text);
  return op;
}

}  // namespace warpsmith
