package io.shardline.scheduler.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.scheduler.config.HttpSettings;
import io.shardline.scheduler.web.PathAccess.Needs;
import io.shardline.support.Json;
import io.shardline.support.ShardlineException;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.security.MessageDigest;
import java.security.Principal;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.web.filter.OncePerRequestFilter;

/** Asks every request for a bearer token, but for health and the dashboard's own files, which hold no data. */
final class TokenFilter extends OncePerRequestFilter {
    /** The name of the principal that may change things. */
    static final String FULL = "api-token";

    private static final String READ_ONLY = "read-token";
    private static final String INGEST_ONLY = "ingest token";
    private static final String BEARER = "Bearer ";
    private static final Logger LOG = LoggerFactory.getLogger(TokenFilter.class);

    private static final Pattern INGEST = Pattern.compile("/ingest/[^/;]+");

    private final HttpSettings settings;
    private final PathAccess access;

    TokenFilter(HttpSettings settings, PathAccess access) {
        this.settings = settings;
        this.access = access;
    }

    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        response.setHeader("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; form-action 'none'");
        response.setHeader("X-Content-Type-Options", "nosniff");
        response.setHeader("Cache-Control", "no-store");
        String path = request.getRequestURI().substring(request.getContextPath().length());
        boolean reads = request.getMethod().equals("GET") || request.getMethod().equals("HEAD");
        Needs needs = reads ? access.toRead(path) : Needs.API_TOKEN;
        boolean ingests =
                request.getMethod().equals("POST") && INGEST.matcher(path).matches();
        String caller = caller(request.getHeader("Authorization"));
        if (caller == null && needs == Needs.NOTHING) {
            chain.doFilter(request, response);
        } else if (caller == null) {
            response.setHeader("WWW-Authenticate", "Bearer");
            refuse(
                    response,
                    401,
                    settings.apiToken() == null
                            ? "The token is wrong, and this node has no api-token. Set one in its configuration"
                            : "The token is missing or wrong. Send the header Authorization: Bearer TOKEN");
        } else if (!(caller.equals(FULL) || (caller.equals(READ_ONLY) ? needs != Needs.API_TOKEN : ingests))) {
            refuse(response, 403, "The " + caller + " does not allow this. Use the api-token");
        } else {
            chain.doFilter(
                    new HttpServletRequestWrapper(request) {
                        @Override
                        public Principal getUserPrincipal() {
                            return () -> caller;
                        }
                    },
                    response);
        }
    }

    private @Nullable String caller(@Nullable String header) {
        if (header == null || !header.regionMatches(true, 0, BEARER, 0, BEARER.length())) {
            return null;
        }
        String given = header.substring(BEARER.length()).strip();
        if (matches(given, settings.apiToken())) {
            return FULL;
        }
        return matches(given, settings.readToken())
                ? READ_ONLY
                : matches(given, settings.ingest().token()) ? INGEST_ONLY : null;
    }

    /** A token's file may hold several, one a line, so that old and new both work while clients change over. */
    private static boolean matches(String given, @Nullable Supplier<String> tokens) {
        try {
            return tokens != null
                    && !given.isEmpty()
                    && tokens.get()
                            .lines()
                            .anyMatch(token -> MessageDigest.isEqual(
                                    given.getBytes(UTF_8), token.strip().getBytes(UTF_8)));
        } catch (ShardlineException e) {
            LOG.error("Cannot check a token: {}", e.getMessage());
            return false;
        }
    }

    private static void refuse(HttpServletResponse response, int status, String message) throws IOException {
        response.setStatus(status);
        response.setContentType("application/json");
        response.getOutputStream().write(Json.write(Map.of("error", message)).getBytes(UTF_8));
    }
}
