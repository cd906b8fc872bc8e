package io.shardline.scheduler.config;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.core.env.AbstractEnvironment;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.support.ResourcePropertySource;

/** Our defaults for Boot's own keys. */
public final class BootDefaults {
    private BootDefaults() {}

    /** A new environment with the user's settings first and our defaults last. */
    public static ConfigurableEnvironment under(ConfigurableEnvironment user) {
        ConfigurableEnvironment all = new AbstractEnvironment() {};
        user.getPropertySources().stream()
                .filter(source -> !ConfigurationPropertySources.isAttachedConfigurationPropertySource(source))
                .forEach(all.getPropertySources()::addLast);
        all.setActiveProfiles(user.getActiveProfiles());
        try {
            all.getPropertySources()
                    .addLast(
                            new ResourcePropertySource(new ClassPathResource("spring.properties", BootDefaults.class)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        ConfigurationPropertySources.attach(all);
        return all;
    }
}
