#include "app/tuning/llm/http.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <memory>

#include "base/errors.hpp"
#include "base/shared_library.hpp"

namespace warpsmith {
namespace {

const SharedLibrary& curl_library() {
  try {
    static const SharedLibrary& curl = *new SharedLibrary({"libcurl.so.4", "libcurl-gnutls.so.4"}, {});
    return curl;
  } catch (const MachineError& error) {
    throw MachineError(fmt::format("libcurl is missing ({})", error.what()));
  }
}

#define CURL_FUNCTION(name) WARPSMITH_IMPORT(curl_library(), curl_##name)

std::size_t collect(char* bytes, std::size_t /*one*/, std::size_t count, void* target) {
  auto& reply = *static_cast<HttpReply*>(target);
  reply.oversized = reply.body.size() + count > max_reply_bytes;
  if (reply.oversized) return 0;
  reply.body.append(bytes, count);
  return count;
}

int progress(void* cancelled, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
             curl_off_t /*sent*/) {
  return (*static_cast<const std::function<bool()>*>(cancelled))() ? 1 : 0;
}

}  // namespace

HttpReply http_post(const std::string& url, const std::vector<std::string>& headers, const std::string& body,
                    double timeout_seconds, const std::function<bool()>& cancelled) {
  [[maybe_unused]] static const CURLcode started = CURL_FUNCTION(global_init)(CURL_GLOBAL_DEFAULT);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(CURL_FUNCTION(easy_init)(),
                                                                   CURL_FUNCTION(easy_cleanup));
  if (!handle) throw MachineError("libcurl cannot start");
  // Without the empty Expect, a long prompt would first wait a second for leave to be sent.
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> lines(
      CURL_FUNCTION(slist_append)(nullptr, "Expect:"), CURL_FUNCTION(slist_free_all));
  for (const auto& header : headers) CURL_FUNCTION(slist_append)(lines.get(), header.c_str());

  HttpReply reply;
  const auto set = [&](CURLoption option, auto value) {
    CURL_FUNCTION(easy_setopt)(handle.get(), option, value);
  };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_HTTPHEADER, lines.get());
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  set(CURLOPT_POSTFIELDS, body.data());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 20L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(std::min(timeout_seconds, 1e6) * 1000) + 1);
  set(CURLOPT_WRITEFUNCTION, &collect);
  set(CURLOPT_WRITEDATA, &reply);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, &progress);
  set(CURLOPT_XFERINFODATA, &cancelled);
  if (const CURLcode code = CURL_FUNCTION(easy_perform)(handle.get()); code != CURLE_OK)
    return {0, CURL_FUNCTION(easy_strerror)(code), 0, reply.oversized, code == CURLE_OPERATION_TIMEDOUT};
  curl_off_t wait = 0;
  CURL_FUNCTION(easy_getinfo)(handle.get(), CURLINFO_RESPONSE_CODE, &reply.status);
  CURL_FUNCTION(easy_getinfo)(handle.get(), CURLINFO_RETRY_AFTER, &wait);
  reply.retry_seconds = static_cast<double>(wait);
  return reply;
}

}  // namespace warpsmith
