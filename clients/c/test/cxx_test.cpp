// The header compiles as C++, and its functions link against the C object.
#include <idgen.h>

#include <iostream>
#include <memory>
#include <string>

int main() {
    const std::string path = "/nonexistent/idgen.sock";
    std::unique_ptr<idgen_client, decltype(&idgen_free)> client(idgen_new(path.c_str()),
                                                                idgen_free);
    idgen_set_timeout_ms(client.get(), 300);

    uint64_t id = 0;
    idgen_error error{};
    if (idgen_next(client.get(), &id, &error) != IDGEN_CONNECTION ||
        std::string(error.message).find(path) == std::string::npos) {
        std::cerr << "unexpected outcome: " << error.message << '\n';
        return 1;
    }
    std::cout << "ok   usable_from_cxx\n";
}
