// A clang-tidy plugin. clang-tidy 19 runs its checks over every system header, only to drop what
// they find there, and that is most of its time. This keeps them to the project's declarations.

#include <vector>

#include <clang-tidy/ClangTidyCheck.h>
#include <clang-tidy/ClangTidyModule.h>
#include <clang-tidy/ClangTidyModuleRegistry.h>

namespace {

namespace match = clang::ast_matchers;
namespace tidy = clang::tidy;

struct scope_check : tidy::ClangTidyCheck {
  using ClangTidyCheck::ClangTidyCheck;

  void registerMatchers(match::MatchFinder* finder) override {
    finder->addMatcher(match::translationUnitDecl(), this);
  }

  void check(const match::MatchFinder::MatchResult& found) override {
    std::vector<clang::Decl*> own;
    for (clang::Decl* each : found.Context->getTranslationUnitDecl()->decls())
      if (!found.SourceManager->isInSystemHeader(each->getLocation())) own.push_back(each);
    found.Context->setTraversalScope(own);
  }
};

struct scope_module : tidy::ClangTidyModule {
  void addCheckFactories(tidy::ClangTidyCheckFactories& factories) override {
    factories.registerCheck<scope_check>("wharf-scope");
  }
};

const tidy::ClangTidyModuleRegistry::Add<scope_module> added("wharf", "Skips system headers");

}  // namespace
