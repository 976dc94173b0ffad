package dev.ratelimit.spring;

import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Answers any path, with the status that the parameter {@code status} asks for. */
@RestController
class Anything {

    @RequestMapping("/{first:(?!error|actuator|v3).*}/**")
    ResponseEntity<String> anything(@RequestParam(defaultValue = "200") int status) {
        return ResponseEntity.status(status).body("ok");
    }
}
