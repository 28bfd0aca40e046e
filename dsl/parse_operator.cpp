// The grammar of .op files.
#include "dsl/parse.hpp"
#include "dsl/reader.hpp"

namespace warpsmith {
namespace {

class OperatorParser {
 public:
  explicit OperatorParser(const Source& source) : in_({source, 0, source->text.size()}) {}

  Operator parse() && {
    in_.expect_keyword("op");
    const Word name = in_.name();
    op_.name = name.text;
    op_.where = name.where;
    in_.block(declarations(), {"flops", "tolerance", "stress"});
    in_.accept(';');
    in_.expect_end();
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
        {"tolerance", statement([this] {
           op_.tolerance = in_.accept_keyword("exact") ? 0 : at_least(0, "a tolerance cannot be negative");
           if (in_.accept_keyword("plus"))
             op_.absolute_tolerance = at_least(0, "a tolerance cannot be negative");
           if (in_.accept_keyword("whole"))
             op_.whole_tolerance = at_least(0, "a tolerance cannot be negative");
         })},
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

  void dim() {
    const Word name = in_.name();
    in_.expect('=');
    const std::int64_t value = in_.constant();
    op_.dims.push_back({name.text, value, in_.accept_keyword("varies"), name.where});
  }

  void tensors(Role role) {
    const Type type = role == Role::temp ? Type::f64 : in_.type();
    in_.list([&] {
      Tensor tensor{in_.array(type), role, usual_distribution(type)};
      if (tensor.read() && in_.accept('~')) tensor.distribution = read_distribution(in_);
      if (tensor.read() && in_.accept_keyword("from")) {
        tensor.values = data_file();
        tensor.distribution = from_a_file();
      }
      op_.tensors.push_back(std::move(tensor));
    });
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
    op_.distributions.push_back(std::move(named));
  }

  void flops() {
    op_.flops = in_.expression();
    if (in_.accept_keyword("on"))
      op_.declared_unit = static_cast<Unit>(in_.one_of(all_names<Unit>(), "unit"));
  }

  void baseline() {
    if (in_.one_of({"cublaslt", "torch"}, "baseline") == 1) {
      op_.torch.push_back(in_.quoted().text);
      return;
    }
    in_.expect('(');
    in_.list([&] { op_.cublaslt.push_back(in_.name()); });
    in_.expect(')');
  }

  void reference() {
    Reference reference{.tensor = in_.name()};
    if (in_.accept_keyword("from")) {
      op_.tensors[op_.tensor_index(reference.tensor)].expected = data_file();
      return;
    }
    in_.expect('[');
    in_.list([&] { reference.indices.push_back(in_.name()); });
    in_.expect(']');
    reference.body = in_.code();
    op_.references.push_back(std::move(reference));
  }

  Reader in_;
  Operator op_;
};

}  // namespace

Distribution read_distribution(Reader& in) {
  const Location where = in.here();
  Distribution law{.uniform = in.one_of({"normal", "uniform"}, "distribution") == 1};
  in.expect('(');
  law.formulas[0] = in.real_or_expression(law.first);
  in.expect(',');
  law.formulas[1] = in.real_or_expression(law.second);
  in.expect(')');
  if (!law.formulas[1] && !law.formulas[0] && law.second < (law.uniform ? law.first : 0))
    fail(where, "write normal(mean, deviation) or uniform(low, high)");
  if (in.accept_keyword("plus")) {
    law.offset = in.real();
    for (const char* keyword : {"at", "first"}) in.expect_keyword(keyword);
    law.offset_along = in.name();
  }
  law.masked = in.accept_keyword("masked");
  return law;
}

Distribution usual_distribution(Type type) {
  return info(type).integer
             ? Distribution{true, info(type).kind == NumberKind::unsigned_integer ? 0.0 : -100.0, 100}
             : Distribution{};
}

Operator parse_operator(const Source& source) { return OperatorParser(source).parse(); }

}  // namespace warpsmith
