#include "testbenches/accuracy/published.h"

#include <fmt/format.h>

#include "testbenches/accuracy/runs.h"

namespace stormsim::accuracy {
namespace {

Json laid_over(Json fields, const Json& own) {
    fields.update(own);
    return fields;
}

std::string joined_fields(const Json& fields, std::initializer_list<const char*> names) {
    Words parts;
    for (const char* name : names) {
        if (fields.contains(name)) {
            parts.push_back(fields.at(name));
        }
    }
    return fmt::format("{}", fmt::join(parts, " "));
}

/// A field that is no list stands for each value.
const Json& item_of(const Json& field, std::size_t index) {
    return field.is_array() ? field.at(index) : field;
}

Reading reading_of(const Json& fields, std::size_t index) {
    const std::string dma = fields.contains("dma") ? fmt::format("dma {} ", fields.at("dma").dump()) : "";
    return {dma + joined_fields(fields, {"scenario", "common", "settings"}), item_of(fields.at("key"), index),
            fields.value("in_ci", true)};
}

PublishedValue value_of(const Json& fields, std::size_t index) {
    const auto bound = [&](const char* name) {
        const Json given = fields.value("published", fields.value(name, Json()));
        return given.is_null() ? std::nullopt : std::optional(item_of(given, index).get<double>());
    };
    const auto second = [&](const char* name) {
        return fields.contains(name) ? std::optional(reading_of(laid_over(fields, fields.at(name)), index))
                                     : std::nullopt;
    };
    return {bound("at_least"), bound("at_most"), reading_of(fields, index),
            second("minus"),   second("over"),   fields.value("times", 1.0)};
}

PublishedFigure figure_of(const Json& fields) {
    PublishedFigure figure{fields.at("what"), fields.value("settings", ""), fields.at("source"),
                           fields.at("grade"), fields.at("basis")};
    const std::size_t count = fields.contains("published") ? fields.at("published").size() : 1;
    for (std::size_t index = 0; index < count; ++index) {
        figure.values.push_back(value_of(fields, index));
    }
    return figure;
}

}  // namespace

double PublishedValue::model(const Readings& readings) const {
    return times * (readings.number(reading) - (minus ? readings.number(*minus) : 0)) /
           (over ? readings.number(*over) : 1);
}

std::vector<Reading> PublishedTable::readings() const {
    std::vector<Reading> wanted;
    for (const PublishedFigure& figure : figures) {
        for (const PublishedValue& value : figure.values) {
            wanted.insert(wanted.end(), {value.reading, value.minus.value_or(value.reading),
                                         value.over.value_or(value.reading)});
        }
    }
    return wanted;
}

std::vector<PublishedTable> published_tables() {
    const Json file = read_data("published.json");
    std::vector<PublishedTable> tables;
    for (const auto& [name, fields] : file.at("tables").items()) {
        tables.push_back({name, joined_fields(fields, {"scenario", "common"})});
        for (const Json& own : fields.at("figures")) {
            tables.back().figures.push_back(figure_of(laid_over(fields, own)));
        }
    }
    return tables;
}

}  // namespace stormsim::accuracy
