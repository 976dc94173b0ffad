package example.booking;

import java.util.List;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PatchMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/** Keeps nothing: the point is which budget each method spends. */
@RestController
@RequestMapping("/booking/reservations")
class BookingController {

    record Reservation(String id, int guests, String time) {}

    @GetMapping
    List<Reservation> list() {
        return List.of(new Reservation("r-1", 2, "19:30"), new Reservation("r-2", 6, "20:00"));
    }

    @PostMapping
    @ResponseStatus(HttpStatus.CREATED)
    Reservation create() {
        return new Reservation("r-3", 4, "18:45");
    }

    @PatchMapping("/{id}")
    Reservation move(@PathVariable String id) {
        return new Reservation(id, 4, "21:00");
    }

    @DeleteMapping("/{id}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void cancel(@PathVariable String id) {}
}
