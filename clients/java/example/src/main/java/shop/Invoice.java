package shop;

import idgen.hibernate.Idgen;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;

/** A row whose key comes from idgen. */
@Entity
public class Invoice {
    @Id @Idgen private Long id;
    private String item;

    /** For Hibernate. */
    protected Invoice() {
    }

    Invoice(String item) {
        this.item = item;
    }

    Long id() {
        return id;
    }

    String item() {
        return item;
    }
}
