package io.shardline.scheduler.web;

import io.shardline.support.ShardlineException;
import java.util.Map;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;

/** Answers a failure with the status of its kind and its message. */
@RestControllerAdvice
class ErrorResponses {
    @ExceptionHandler
    ResponseEntity<Map<String, String>> answer(ShardlineException failure) {
        return ResponseEntity.status(failure.kind().httpStatus)
                .contentType(MediaType.APPLICATION_JSON)
                .body(Map.of(
                        "error", failure.getMessage(), "kind", failure.kind().name()));
    }
}
