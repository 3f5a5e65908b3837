#include "engine/model.h"

#include <map>

namespace npuport::engine {
namespace {

std::map<std::string, ModelFactory>& model_factories() {
  static std::map<std::string, ModelFactory> factories;
  return factories;
}

}  // namespace

Registration::Registration(const char* name, ModelFactory factory) {
  model_factories()[name] = factory;
}

ModelFactory find_model(const std::string& name) {
  return look_up(model_factories(), name, "model");
}

}  // namespace npuport::engine
