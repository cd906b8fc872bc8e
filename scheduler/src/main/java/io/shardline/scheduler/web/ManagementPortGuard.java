package io.shardline.scheduler.web;

import io.shardline.scheduler.config.HttpSettings;
import io.shardline.scheduler.handover.Handover;
import org.springframework.boot.actuate.autoconfigure.web.ManagementContextConfiguration;
import org.springframework.boot.actuate.autoconfigure.web.ManagementContextType;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.context.annotation.Bean;

/** A management port has a context of its own, which does not inherit the main port's filters and customizers. */
@ManagementContextConfiguration(value = ManagementContextType.CHILD, proxyBeanMethods = false)
class ManagementPortGuard {
    @Bean
    TokenFilter managementTokenFilter(HttpSettings settings, PathMappedEndpoints endpoints) {
        return new TokenFilter(settings, new PathAccess(endpoints, false, true));
    }

    @Bean
    WebServerFactoryCustomizer<TomcatServletWebServerFactory> managementHandover(Handover handover) {
        return handover.httpCustomizer();
    }
}
