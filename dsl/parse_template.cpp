// The grammar of .kern files.
#include "base/text.hpp"
#include "dsl/parse.hpp"
#include "dsl/reader.hpp"

namespace warpsmith {
namespace {

class TemplateParser {
 public:
  explicit TemplateParser(const Source& source) : in_({source, 0, source->text.size()}) {}

  Template parse() && {
    in_.expect_keyword("kernel");
    LaunchDeclaration sole{.name = in_.name()};
    kernel_.name = sole.name.text;
    kernel_.where = sole.name.where;
    in_.expect(':');
    kernel_.for_family = read_operators(in_, kernel_.operators);

    // A template with one launch declares its parts at the top level.
    auto declarations = template_declarations();
    Location loose;
    for (auto& [keyword, action] : launch_declarations(sole)) {
      declarations[keyword] = [&loose, declare = action](const Location& where) {
        loose = where;
        declare(where);
      };
    }
    in_.block(declarations, once_);
    in_.accept(';');
    in_.expect_end();
    if (kernel_.launches.empty()) {
      kernel_.launches.push_back(std::move(sole));
    } else if (loose.file) {
      fail(loose, "in a template with 'launch' blocks, this belongs inside one of them");
    }
    return std::move(kernel_);
  }

 private:
  template <class Body>
  std::function<void(const Location&)> statement(Body body) {
    return [this, body](const Location&) {
      body();
      in_.expect(';');
    };
  }

  Reader::Declarations template_declarations() {
    return {
        {"include", statement([this] { kernel_.includes.push_back({in_.quoted(), nullptr}); })},
        {"tile", statement([this] { gene(GeneKind::tile); })},
        {"unroll", statement([this] { gene(GeneKind::unroll); })},
        {"stages", statement([this] { gene(GeneKind::stages); })},
        {"choice", statement([this] { gene(GeneKind::choice); })},
        {"let", statement([this] { in_.list([this] { let(); }); })},
        {"require", statement([this] { kernel_.requirements.push_back(in_.expression()); })},
        {"estimate", statement([this] { kernel_.estimate = in_.expression(); })},
        {"scratch", statement([this] { scratch(); })},
        {"tma", statement([this] { tma(); })},
        {"plain", [this](const Location&) { kernel_.plain = parse_plain(in_); }},
        {"origin", statement([this] { kernel_.origin = in_.quoted(); })},
        {"device", [this](const Location&) { kernel_.helpers.push_back(in_.code()); }},
        {"launch",
         [this](const Location&) {
           LaunchDeclaration launch{.name = in_.name()};
           in_.block(launch_declarations(launch), once_);
           kernel_.launches.push_back(std::move(launch));
         }},
    };
  }

  Reader::Declarations launch_declarations(LaunchDeclaration& launch) {
    return {
        {"shared", statement([this, &launch] { shared(launch); })},
        {"grid", statement([this, &launch] { launch.grid = in_.expressions(3); })},
        {"block", statement([this, &launch] { launch.block = in_.expressions(3); })},
        {"cluster", statement([this, &launch] { launch.cluster = in_.expressions(3); })},
        {"resident", statement([this, &launch] { launch.resident = in_.expression(); })},
        {"when", statement([this, &launch] { launch.when = in_.expression(); })},
        {"overlap", statement([this, &launch] { launch.overlap = in_.expression(); })},
        {"cuda", [this, &launch](const Location&) { launch.body = in_.code(); }},
    };
  }

  // It may be a type parameter, which is not known until the template is bound.
  Word type() {
    Word name = in_.name();
    if (!in_.at_name()) static_cast<void>(Operator{}.type_named(name));
    return name;
  }

  Array array_of(const Word& element) {
    Array array = in_.array(Type::f64);
    array.type_parameter = element;
    return array;
  }

  void gene(GeneKind kind) {
    const Word name = in_.name();
    Gene gene{.name = name.text, .kind = kind, .where = name.where};
    in_.expect_keyword("in");
    in_.expect('{');
    in_.list([&] {
      if (!gene.values.empty() && in_.here().text() == "}") return;  // a trailing comma
      if (in_.here().text() == "\"") {
        gene.values.push_back({.symbol = in_.quoted().text});
        return;
      }
      gene.values.push_back(in_.at_name() ? GeneValue{.symbol = in_.name().text}
                                          : GeneValue{.number = in_.constant()});
    });
    in_.expect('}');
    kernel_.genes.push_back(std::move(gene));
  }

  void let() {
    Word name = in_.name();
    in_.expect('=');
    kernel_.lets.push_back({std::move(name), in_.expression()});
  }

  void shared(LaunchDeclaration& launch) {
    const Word element = type();
    in_.list([&] {
      SharedArray array{array_of(element)};
      if (in_.accept_keyword("by")) array.run = in_.expression();
      if (in_.accept_keyword("layout")) {
        array.layout = static_cast<Layout>(in_.one_of(layout_names(), "layout"));
      } else if (in_.accept_keyword("swizzle")) {
        array.layout = Layout::hardware;
        array.swizzle = in_.expression();
      }
      launch.shared.push_back(std::move(array));
    });
  }

  void scratch() {
    ScratchDeclaration declared{{array_of(type()), in_.accept_keyword("zeroed")}};
    if (in_.accept_keyword("when")) declared.when = in_.expression();
    kernel_.scratch.push_back(std::move(declared));
  }

  void tma() {
    TmaDeclaration map{.name = in_.name()};
    in_.expect('=');
    Array box = in_.array(Type::f64);
    map.tensor = {std::move(box.name), std::move(box.where)};
    map.box = std::move(box.extents);
    if (in_.accept_keyword("swizzle")) map.swizzle = in_.expression();
    if (in_.accept_keyword("promote")) map.promotion = in_.expression();
    kernel_.maps.push_back(std::move(map));
  }

  const std::vector<std::string> once_{"grid", "block",   "cluster", "resident",
                                       "when", "overlap", "cuda",    "estimate"};
  Reader in_;
  Template kernel_;
};

}  // namespace

bool read_operators(Reader& in, std::vector<Word>& operators) {
  bool for_family = false;
  in.list([&] {
    operators.push_back(in.name());
    if (operators.size() > 1 || lowercase(operators.back().text) != "family" || !in.at_name()) return;
    for_family = true;
    operators.back() = in.name();
  });
  return for_family;
}

Template parse_template(const Source& source) { return TemplateParser(source).parse(); }

}  // namespace warpsmith
