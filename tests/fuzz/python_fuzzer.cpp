// Any text, as an expression of a T1 file: it is evaluated and translated, or refused with an InputError.
#include "app/jobs/plain/python.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t count) {
  using namespace warpsmith;
  using List = std::vector<python::Value>;
  static const python::Names names{{"a", List{std::int64_t{1}, std::int64_t{-4}}},
                                   {"b", List{0.5, 2.0}},
                                   {"c", List{std::string("float")}},
                                   {"i", std::int64_t{7}}};
  for (const bool translating : {false, true}) {
    try {
      const Source source = make_source("fuzz", std::string(bytes, count));
      const python::Node node = python::parse({source, 0, source->text.size()});
      if (translating) {
        static_cast<void>(
            python::translate(node, names, {"a", "b", "c"}).at({{"a", -4}, {"b", 0}, {"c", 0}}));
      } else {
        static_cast<void>(python::evaluate(node, names).text());
      }
    } catch (const InputError&) {
      continue;
    }
  }
  return 0;
}
